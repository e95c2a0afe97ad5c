"""The written-out graph against transformers' own code, on random models with uneven channels."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from transformers import AutoConfig, AutoModelForTokenClassification

from halluspan.detection.settings import Settings
from halluspan.int8.encoders import write_graph
from halluspan.int8.store import has_int8

SIZES = {"hidden_size": 64, "num_hidden_layers": 3, "num_attention_heads": 4, "intermediate_size": 128}


@pytest.fixture(scope="module", params=["bert", "roberta", "xlm-roberta", "deberta-v2"])
def pair(request, tmp_path_factory, deberta_options):
    options = deberta_options if request.param == "deberta-v2" else {"type_vocab_size": 3}
    config = AutoConfig.for_model(request.param, vocab_size=200, initializer_range=0.1, **SIZES, **options)
    assert has_int8(config.to_dict(), Settings(max_length=256))
    torch.manual_seed(0)
    model = AutoModelForTokenClassification.from_config(config).eval()
    for name, weight in model.named_parameters():
        if name.endswith("bias"):
            weight.data.normal_(0, 0.1)
        if name.endswith("embeddings.LayerNorm.bias"):
            weight.data[7] = 40
    path = tmp_path_factory.mktemp("graph") / "model.onnx"
    write_graph(model, [batch(model, 40, seed) for seed in range(5)], path)
    onnx.checker.check_model(path)
    return model, onnxruntime.InferenceSession(path)


def batch(model, length, seed=9, rows=1):
    rng = np.random.default_rng(seed)
    ids = rng.integers(3, 200, (rows, length))
    types = {"token_type_ids": rng.integers(3, size=ids.shape)} if model.config.type_vocab_size else {}
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), **types}


@pytest.mark.parametrize("length", [3, 37, 256])
def test_it_computes_what_transformers_does(pair, length):
    model, session = pair
    inputs = batch(model, length)
    with torch.inference_mode():
        exact = model(**{k: torch.from_numpy(v) for k, v in inputs.items()}, output_hidden_states=True)
    logits, middle = session.run(["logits", "middle_hidden_state"], inputs)
    for found, expected in ((logits, exact.logits), (middle, exact.hidden_states[2])):
        assert np.abs(found - expected.numpy()).mean() < 0.02 * expected.abs().mean()


def test_padding_and_neighbours_in_a_batch_change_nothing(pair):
    model, session = pair
    inputs = batch(model, 30, rows=3)
    inputs["attention_mask"][1, 12:] = 0
    [alone] = session.run(["logits"], {name: value[1:2, :12].copy() for name, value in inputs.items()})
    assert session.run(["logits"], inputs)[0][1, :12] == pytest.approx(alone[0], abs=0.02)


@pytest.mark.parametrize(
    "config",
    [{"model_type": "umt5"}, {"model_type": "bert", "hidden_act": "relu"}, {"model_type": "deberta-v2"}],
)
def test_other_architectures_are_left_to_torch(config):
    assert not has_int8(config, Settings())
