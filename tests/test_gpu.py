"""What only a GPU shows. Where there is one, the other tests train and detect on it too."""

import numpy as np
import pytest
import torch

from halluspan import Detector
from halluspan.cli import main
from halluspan.layout import read_results
from halluspan.sample import read_sample

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

ROWS = [{"question": one.question, "answer": one.answer, "evidence": one.evidence} for one in read_sample()]


def risks(detector, rows=ROWS):
    return np.array([found.risk for found in detector.detect_many(rows)])


def test_the_gpu_is_the_default_and_agrees_with_fp32_on_the_cpu(tiny_model, tiny_detector):
    assert tiny_detector.network.model.device.type == "cuda"
    exact = Detector.from_pretrained(tiny_model, device="cpu", dtype=torch.float32)
    np.testing.assert_allclose(risks(tiny_detector), risks(exact), atol=0.02)


def test_a_result_hardly_depends_on_its_batch(tiny_detector):
    alone = [risks(tiny_detector, [row])[0] for row in ROWS]
    np.testing.assert_allclose(risks(tiny_detector, ROWS * 20)[: len(ROWS)], alone, atol=0.01)


def test_the_cpu_can_still_be_asked_for(tiny_model):
    assert Detector.from_pretrained(tiny_model, device="cpu").network.precision == "int8"


@pytest.mark.parametrize(
    "setting", ["tuning.compile=true", "tuning.gradient_checkpointing=true", "tuning.lora_rank=8"]
)
def test_training_in_bf16_learns(setting, tiny_recipe, sample_dataset, tmp_path):
    words = ["train", str(tiny_recipe), "--dataset", str(sample_dataset), "--out", str(tmp_path / "model")]
    assert main([*words, "--set", "tuning.precision=auto", "--set", setting]) == 0
    results = read_results(tmp_path / "model")
    assert results["training"]["machine"]["device"] == torch.cuda.get_device_name()
    assert results["scores"]["evidence"]["mean"]["iou"] > results["baselines"]["mark_all"]["mean"]["iou"]
