"""Real parts in small sizes: a tokenizer trained on the sample, tiny models, and a release made of them."""

import os
import tempfile
from pathlib import Path

import pytest

from halluspan.cli import main

# Set before `datasets` is imported, so that tests leave nothing in the user's cache.
_CACHE = tempfile.TemporaryDirectory()
os.environ["HF_DATASETS_CACHE"] = _CACHE.name
os.environ["HF_ASSETS_CACHE"] = f"{_CACHE.name}/assets"
os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"

TINY_RECIPE = """
backbone = '{backbone}'
model = {{ marks = "evidence", max_length = 128 }}
tuning = {{ lora_rank = 0, batch_size = 8, learning_rate = 3e-3, precision = "fp32" }}

[[stages]]
name = "sample"
epochs = 25
sources = [{{ split = "validation", views = {{ evidence = 3, question = 1 }} }}]
"""


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data is not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def tiny_tokenizer():
    """XLM-R's kind of tokenizer, over the sample's characters and commonest words."""
    from collections import Counter

    from transformers import XLMRobertaTokenizer

    from halluspan.sample import read_sample

    text = " ".join(f"{item.question} {item.evidence} {item.answer}" for item in read_sample())
    words = [f"▁{word}" for word, _ in Counter(text.split()).most_common(1500) if word.isalpha()]
    letters = sorted({*text, *map(chr, range(33, 127)), "▁"} - set(" \n\t"))
    vocab = [(token, 0.0) for token in ("<s>", "<pad>", "</s>", "<unk>", "<mask>")]
    return XLMRobertaTokenizer(vocab=vocab + [(token, -5.0) for token in letters + words])


@pytest.fixture(scope="session")
def tiny_backbone(tmp_path_factory, tiny_tokenizer):
    """A folder with a random two-layer XLM-R, language-model head included."""
    import torch
    from transformers import XLMRobertaConfig, XLMRobertaForMaskedLM

    folder = tmp_path_factory.mktemp("backbone")
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    config = XLMRobertaConfig(
        vocab_size=len(tiny_tokenizer), max_position_embeddings=514, type_vocab_size=1, **sizes
    )
    torch.manual_seed(0)
    XLMRobertaForMaskedLM(config).save_pretrained(folder)
    tiny_tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def deberta_options():
    """What makes a `DebertaV2Config` that of DeBERTa-v3."""
    return {
        "relative_attention": True,
        "share_att_key": True,
        "pos_att_type": ["p2c", "c2p"],
        "position_buckets": 256,
        "position_biased_input": False,
        "norm_rel_ebd": "layer_norm",
    }


@pytest.fixture(scope="session")
def tiny_recipe(tmp_path_factory, tiny_backbone):
    path = tmp_path_factory.mktemp("recipe") / "tiny.toml"
    path.write_text(TINY_RECIPE.format(backbone=tiny_backbone))
    return path


@pytest.fixture(scope="session")
def sample_dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample") / "dataset"
    assert main(["build", "--sample", "--out", str(folder)]) == 0
    return folder


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory, tiny_recipe, sample_dataset):
    """A model folder that reads evidence, trained on the sample for a few seconds."""
    folder = tmp_path_factory.mktemp("tiny") / "model"
    assert main(["train", str(tiny_recipe), "--dataset", str(sample_dataset), "--out", str(folder)]) == 0
    return folder


@pytest.fixture(scope="session")
def tiny_detector(tiny_model):
    from halluspan import Detector

    return Detector.from_pretrained(tiny_model)


@pytest.fixture(scope="session")
def tiny_release(tmp_path_factory, tiny_model):
    """Shared by many tests: copy it before changing it."""
    folder = tmp_path_factory.mktemp("tiny") / "release"
    assert main(["release", "--sample", "--model", str(tiny_model), "--out", str(folder)]) == 0
    return folder
