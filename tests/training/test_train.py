import json
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file

from halluspan import Detector
from halluspan.cli import main
from halluspan.layout import read_results
from halluspan.records import Record
from halluspan.sample import read_sample

LORA = ["tuning.lora_rank=4", "stages.0.epochs=3"]
SIZES = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
ARCHITECTURES = {
    "bert": SIZES,
    "roberta": {**SIZES, "max_position_embeddings": 514, "type_vocab_size": 1},
    "xlm-roberta": {**SIZES, "max_position_embeddings": 514, "type_vocab_size": 1},
    "deberta-v2": {
        **SIZES,
        "relative_attention": True,
        "position_buckets": 256,
        "pos_att_type": ["p2c", "c2p"],
        "share_att_key": True,
        "norm_rel_ebd": "layer_norm",
        "position_biased_input": False,
    },
    "umt5": {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2},
}


def words(recipe, dataset, out, *overrides):
    return [
        "train",
        str(recipe),
        "--dataset",
        str(dataset),
        "--out",
        str(out),
        *(f"--set={o}" for o in overrides),
    ]


def weights(folder):
    return load_file(folder / "model.safetensors")


def tokenizer_for(architecture, tiny_tokenizer):
    """Each family's own kind of tokenizer: WordPiece, byte-level BPE, or Unigram with its special tokens."""
    from tokenizers.pre_tokenizers import ByteLevel

    pieces = [token for token in sorted(tiny_tokenizer.get_vocab()) if len(token) == 1]
    if architecture == "bert":
        tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *pieces, *(f"##{piece}" for piece in pieces)]
        return transformers.BertTokenizer(
            vocab={token: i for i, token in enumerate(tokens)}, do_lower_case=False
        )
    if architecture == "roberta":
        tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(ByteLevel.alphabet())]
        return transformers.RobertaTokenizer(vocab={token: i for i, token in enumerate(tokens)}, merges=[])
    if architecture == "deberta-v2":
        return transformers.DebertaV2Tokenizer(
            vocab=[(t, -1.0) for t in ["[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]", *pieces]]
        )
    if architecture == "umt5":
        return transformers.T5Tokenizer(
            vocab=[(t, -1.0) for t in ["<pad>", "</s>", "<unk>", *pieces]], extra_ids=0
        )
    return tiny_tokenizer


def test_the_result_is_an_ordinary_folder_that_has_learnt(tiny_model):
    assert transformers.AutoModelForTokenClassification.from_pretrained(tiny_model).config.num_labels == 2
    assert not list(tiny_model.glob("*.py"))
    assert list(tiny_model.parent.iterdir()) == [tiny_model]
    results = read_results(tiny_model)
    assert (
        results["scores"]["evidence"]["mean"]["iou"] > results["baselines"]["mark_all"]["mean"]["iou"] + 0.1
    )
    assert results["data"]["sample"]
    assert results["leaderboard"] == {}
    assert str(tiny_model.parents[1]) not in json.dumps(results)


@pytest.mark.parametrize("lora_rank", [0, 2])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_papers_two_stages_on_each_of_its_architectures(
    architecture, lora_rank, tiny_tokenizer, sample_dataset, tmp_path
):
    tokenizer = tokenizer_for(architecture, tiny_tokenizer)
    sizes = {
        "vocab_size": len(tokenizer),
        "pad_token_id": tokenizer.pad_token_id,
        **ARCHITECTURES[architecture],
    }
    transformers.AutoModel.from_config(
        transformers.AutoConfig.for_model(architecture, **sizes)
    ).save_pretrained(tmp_path / "b")
    tokenizer.save_pretrained(tmp_path / "b")
    overrides = [
        f"backbone={tmp_path / 'b'}",
        "stages.0.sources=[{kind = 'pairs', limit = 30}]",
        "stages.0.epochs=1",
        "stages.1.epochs=1",
    ]
    if lora_rank:
        overrides += ["tuning.lora_rank=2", "tuning.precision=auto", "tuning.gradient_checkpointing=true"]
    assert main(words("cantharellus-qa", sample_dataset, tmp_path / "m", *overrides)) == 0
    first, second = read_results(tmp_path / "m")["training"]["stages"]
    assert first["holdout"]["answers"] > 0
    assert first["scores"]["no_evidence"]["mean"]["answers"] == second["answers_seen"] == 24
    detector = Detector.from_pretrained(tmp_path / "m")
    (window,) = detector.encoder.encode("a", "b").windows
    assert list(map(detector.encoder.tokenizer.id_to_token, window.ids)).count("<@@>") == 1
    assert detector.detect("When?", "In 1990. " * 99, "In 1991.").risk is None


def test_seeds_fix_results_and_an_adapter_is_the_same_model(tiny_recipe, sample_dataset, tmp_path):
    settings = [*LORA, "layers=1", "calibration=[{kind = 'written', limit = 40}]"]
    assert (
        main(
            [
                *words(tiny_recipe, sample_dataset, tmp_path / "a", *settings),
                "--adapter",
                str(tmp_path / "lora"),
            ]
        )
        == 0
    )
    assert main(words(tiny_recipe, sample_dataset, tmp_path / "b", *settings)) == 0
    torch.testing.assert_close(weights(tmp_path / "a"), weights(tmp_path / "b"), rtol=0, atol=0)
    whole, merged = (Detector.from_pretrained(tmp_path / name) for name in ("a", "lora"))
    torch.testing.assert_close(
        *(one.network.weights()[0].state_dict() for one in (whole, merged)), rtol=0, atol=0
    )
    assert whole.settings == merged.settings
    assert whole.settings.calibration != (1, 0)
    assert len(merged.network.weights()[0].base_model.encoder.layer) == 1


def test_more_layers_than_there_are_is_refused(tiny_recipe, sample_dataset, tmp_path, capsys):
    assert main(words(tiny_recipe, sample_dataset, tmp_path / "m", "layers=3")) == 1
    assert "cannot keep 3 layers" in capsys.readouterr().err


def test_a_lean_moves_the_stock_logits_and_not_our_probabilities(
    tiny_recipe, tiny_model, sample_dataset, tmp_path
):
    assert main(words(tiny_recipe, sample_dataset, tmp_path / "m", "model.lean=1")) == 0
    records = [Record(item.question, item.answer) for item in read_sample()]
    ours, stock = [], []
    for folder in (tiny_model, tmp_path / "m"):
        detector = Detector.from_pretrained(folder)
        scored = list(detector.score(records))
        raw = detector.network.run((one.encoded.windows[0] for one in scored), "logits")
        ours.append(np.concatenate([one.logits[0] for one in scored]).mean())
        stock.append(np.diff(np.concatenate(raw)).mean())
    np.testing.assert_allclose(np.subtract(stock, ours), [0, 1], atol=1e-5)
    assert ours[1] == pytest.approx(ours[0], abs=0.05)


def test_the_exported_model_computes_what_the_learner_does(tiny_recipe, sample_dataset):
    from halluspan.training.data import gather
    from halluspan.training.learner import Learner
    from halluspan.training.recipe import read_recipe
    from halluspan.training.sources import Origins
    from halluspan.training.trainer import train_stage

    recipe = read_recipe(str(tiny_recipe), LORA)
    learner = Learner(recipe)
    train_stage(learner, gather(recipe, Origins(str(sample_dataset))).stages[0])
    windows = learner.encoder.encode("When?", "In 1990.", ["In 1991."]).windows
    batch = {name: torch.from_numpy(array) for name, array in learner.encoder.pad(windows, 128).items()}
    expected = learner.network.cpu().eval()(**batch).logits
    torch.testing.assert_close(learner.export()[0](**batch).logits, expected, atol=2e-3, rtol=0)


@pytest.mark.slow
def test_two_processes_train_the_model_that_one_does(tiny_recipe, sample_dataset, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    stages = "stages=[" + "{name = 's', epochs = 2, sources = [{limit = 21}]}," * 2 + "]"
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    subprocess.run(
        [*launch, "-m", "halluspan", *words(tiny_recipe, sample_dataset, tmp_path / "two", *LORA, stages)],
        check=True,
        timeout=400,
    )
    assert main(words(tiny_recipe, sample_dataset, tmp_path / "one", *LORA, stages)) == 0
    assert read_results(tmp_path / "two")["training"]["processes"] == 2
    torch.testing.assert_close(weights(tmp_path / "two"), weights(tmp_path / "one"), atol=2e-4, rtol=0)


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_weights(tiny_recipe, sample_dataset, tmp_path):
    stages = "stages=[{name = 'a', sources = [{}]}, {name = 'b', epochs = 30, sources = [{}]}]"
    settings = [*LORA, stages, "tuning.checkpoint_steps=4", "tuning.dropout=true"]
    command = words(tiny_recipe, sample_dataset, tmp_path / "killed", *settings)
    with subprocess.Popen([sys.executable, "-m", "halluspan", *command]) as process:
        while process.poll() is None and not list(
            tmp_path.glob("killed.checkpoints/*/stage-2/checkpoint-??")
        ):
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert main(command) == 0
    assert main(words(tiny_recipe, sample_dataset, tmp_path / "whole", *settings)) == 0
    assert all(stage["resumed_at_step"] for stage in read_results(tmp_path / "killed")["training"]["stages"])
    torch.testing.assert_close(weights(tmp_path / "killed"), weights(tmp_path / "whole"), rtol=0, atol=0)
