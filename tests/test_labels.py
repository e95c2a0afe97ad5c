import random

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import ByT5Tokenizer, PreTrainedTokenizerFast

from halluspan import HalluspanError
from halluspan.labels import token_labels


def words():
    vocabulary = {token: i for i, token in enumerate(["<unk>", "<s>", "</s>", "<pad>", "In", "1990", "."])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    frame = [("<s>", 1), ("</s>", 2)]
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=frame)
    return tokenizer


def test_a_repeated_word_is_labelled_in_its_own_place():
    found = token_labels(words(), "\n\n1990 In 1990.", [(13, 14)])
    assert found["input_ids"] == [1, 5, 4, 5, 6, 2]
    assert found["labels"] == [-100, 0, 0, 1, 0, -100] and found["probs"] == [0, 0, 0, 0.25, 0, 0]


def test_soft_labels_mark_above_one_half():
    soft = [{"start": 0, "end": 2, "prob": 0.5}, {"start": 3, "end": 7, "prob": 0.75}]
    found = token_labels(words(), "In 1990", soft)
    assert (found["labels"], found["probs"]) == ([-100, 0, 1, -100], [0, 0.5, 0.75, 0])


def test_truncation_and_padding_neither_apply_nor_are_lost():
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words(), pad_token="<pad>")
    tokenizer("In", truncation=True, padding="max_length", max_length=5)
    before = tokenizer.backend_tokenizer.to_str()
    assert token_labels(tokenizer, "In " * 9, [(24, 26)])["labels"] == [-100, *[0] * 8, 1, -100]
    assert token_labels(tokenizer, "", [])["labels"] == [-100, -100]
    assert tokenizer.backend_tokenizer.to_str() == before


def test_every_byte_of_a_marked_character_is_labelled():
    tokenizer = Tokenizer(models.BPE({c: i for i, c in enumerate(pre_tokenizers.ByteLevel.alphabet())}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    rng = random.Random(0)
    for _ in range(200):
        text = "".join(rng.choices("a é高😀\n\ud800", k=rng.randrange(1, 12)))
        start, end = sorted(rng.sample(range(len(text) + 1), 2))
        expected = [int(start <= at < end) for at, c in enumerate(text) for _ in c.encode(errors="replace")]
        assert token_labels(tokenizer, text, [(start, end)])["labels"] == expected


def test_bad_input_is_named():
    with pytest.raises(HalluspanError, match="out of range"):
        token_labels(words(), "In", [(0, 3)])
    with pytest.raises(HalluspanError, match="no character offsets"):
        token_labels(ByT5Tokenizer(), "In", [])
