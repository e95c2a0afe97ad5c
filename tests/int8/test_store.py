import os
import shutil
import subprocess
import sys
import time

import numpy as np
import onnxruntime
import pytest
import torch
from safetensors.torch import load_file, save_file

from halluspan import Detector, HalluspanError
from halluspan.cache import KEPT_DAYS, cached_folder
from halluspan.layout import read_release, weights_digest
from halluspan.sample import read_sample
from halluspan.spans import to_probs

CHECK = """
import sys
from halluspan.cli import main
main(["detect", "--model", sys.argv[1], "-q", "When?", "-a", "In 1873.", "-e", "In 1837."])
print(sorted({"torch", "transformers", "datasets", "pyarrow"} & set(sys.modules)))
"""


def test_eight_bits_stay_close_to_fp32(tiny_model):
    rows = [
        {"question": one.question, "answer": one.answer, "evidence": one.evidence} for one in read_sample()
    ]
    fast, exact = (
        Detector.from_pretrained(tiny_model, device="cpu", dtype=kind) for kind in (None, torch.float32)
    )
    assert (fast.network.precision, exact.network.precision) == ("int8", "float32")
    for one, other in zip(fast.detect_many(rows), exact.detect_many(rows), strict=True):
        ours, theirs = (to_probs(found.soft_labels, len(found.answer)) for found in (one, other))
        assert one.risk == pytest.approx(other.risk, abs=0.02)
        assert np.abs(ours - theirs).mean() < 0.02


def test_a_folder_retrained_in_place_is_prepared_anew(tiny_model, tmp_path):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    before = Detector.from_pretrained(folder, device="cpu")
    weights = {name: one.clone() for name, one in load_file(folder / "model.safetensors").items()}
    weights["classifier.bias"][1] = -1000
    save_file(weights, folder / "model.safetensors")
    assert Detector.from_pretrained(folder, device="cpu").detect("When?", "In 1873.", "In 1837.").risk == 0
    assert before.detect("When?", "In 1873.", "In 1837.").risk > 0
    with pytest.raises(HalluspanError, match="has changed since it was opened"):
        before.save_pretrained(tmp_path / "copy")


@pytest.mark.slow
@pytest.mark.skipif(torch.cuda.is_available(), reason="torch runs the model on a GPU")
def test_of_two_starts_one_prepares_and_the_other_never_loads_torch(tiny_model, tmp_path):
    starts = [
        subprocess.Popen(
            [sys.executable, "-c", CHECK, tiny_model],
            env={**os.environ, "HF_ASSETS_CACHE": str(tmp_path)},
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        for _ in range(2)
    ]
    (first, loaded), (second, also_loaded) = (one.communicate()[0].strip().rsplit("\n", 1) for one in starts)
    assert "risk" in first and first == second
    assert sorted("torch" in one for one in (loaded, also_loaded)) == [False, True]
    assert "[]" in (loaded, also_loaded)


def test_the_cache_keeps_no_half_folder_and_drops_only_unused_ones():
    def failing(folder):
        (folder / "half").touch()
        raise OSError("disk full")

    def filling(folder):
        (folder / "whole").touch()

    with pytest.raises(OSError, match="disk full"):
        cached_folder("test", b"used", failing)
    used, unused = (cached_folder("test", key, filling) for key in (b"used", b"unused"))
    assert [path.name for path in used.glob("[!.]*")] == ["whole"]
    for folder in (used, unused):
        os.utime(folder, (time.time() - (KEPT_DAYS + 1) * 86400,) * 2)
    assert cached_folder("test", b"used", failing) == used
    cached_folder("test", b"new", filling)
    assert (used.exists(), unused.exists()) == (True, False)


def test_a_release_carries_an_onnx_file_that_stock_onnxruntime_runs(tiny_release):
    from transformers import AutoModelForTokenClassification, AutoTokenizer

    folder = tiny_release / "model"
    assert {"onnx/model_int8.onnx", "onnx/model_int8.onnx_data"} <= set(
        read_release(tiny_release)["files"]["model"]
    )
    inputs = AutoTokenizer.from_pretrained(folder)(
        "In 1873.", return_token_type_ids=True, return_tensors="pt"
    )
    session = onnxruntime.InferenceSession(folder / "onnx/model_int8.onnx")
    [found] = session.run(["logits"], {name: value.numpy() for name, value in inputs.items()})
    exact = AutoModelForTokenClassification.from_pretrained(folder)(**inputs).logits.detach().numpy()
    assert found == pytest.approx(exact, abs=0.1)


@pytest.mark.parametrize("place", [0, 3_000_000, -1])
def test_the_digest_of_weights_sees_either_end_and_a_changed_matrix(tmp_path, place):
    data = bytearray(40_000_000)
    (tmp_path / "old").write_bytes(data)
    data[place] = 1
    if place > 0:
        data[place : place + 1_000_000] = b"1" * 1_000_000
    (tmp_path / "new").write_bytes(data)
    assert weights_digest(tmp_path / "old") != weights_digest(tmp_path / "new")
