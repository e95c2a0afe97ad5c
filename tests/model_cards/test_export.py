"""`Detector.save_pretrained`, `push_to_hub` and the custom pipeline. They are here for the loopback Hub."""

import shutil
from dataclasses import replace

import pytest
import torch
from hub_server import NAMESPACE, TOKEN
from safetensors.torch import load_file
from transformers import pipeline

from halluspan import Detector, HalluspanError
from halluspan.detection.remote_code import TASK, bundle
from halluspan.layout import read_results
from halluspan.sample import read_sample

REPO = f"{NAMESPACE}/mine"


def same_weights(one, other):
    first, second = (load_file(folder / "model.safetensors") for folder in (one, other))
    return first.keys() == second.keys() and all(
        first[name].dtype == torch.float32 and torch.equal(first[name], second[name]) for name in first
    )


def test_a_detector_in_bf16_saves_full_weights_and_its_results(tiny_model, tmp_path):
    detector = Detector.from_pretrained(tiny_model, dtype=torch.bfloat16)
    detector.save_pretrained(str(tmp_path))
    assert same_weights(tmp_path, tiny_model)
    assert read_results(tmp_path) == read_results(tiny_model)
    assert detector.network.model.dtype == torch.bfloat16


def test_changed_settings_are_saved_without_the_old_scores(tiny_model, tmp_path):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    detector = Detector.from_pretrained(folder)
    detector.settings = replace(detector.settings, gate=0.9)
    detector.save_pretrained(folder)
    assert Detector.from_pretrained(folder).settings.gate == 0.9
    assert same_weights(folder, tiny_model)
    assert not (folder / "results.json").exists()


def test_changed_weights_are_saved_only_at_full_precision(tiny_model, tmp_path):
    full, rounded = (
        Detector.from_pretrained(tiny_model, dtype=kind) for kind in (torch.float32, torch.bfloat16)
    )
    for detector in (full, rounded):
        detector.network.model.classifier.bias.data.fill_(3)
    with pytest.raises(HalluspanError, match="only rounded ones are in memory"):
        rounded.save_pretrained(tmp_path)
    full.save_pretrained(tmp_path)
    assert load_file(tmp_path / "model.safetensors")["classifier.bias"].tolist() == [3, 3]
    assert not (tmp_path / "results.json").exists()


def test_a_folder_of_other_files_is_refused(tiny_detector, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(HalluspanError, match="name a new folder"):
        tiny_detector.save_pretrained(tmp_path)


def test_a_pushed_detector_comes_back_whole(hub, tiny_model, tmp_path):
    detector = Detector.from_pretrained(tiny_model, dtype=torch.bfloat16)
    for _ in range(2):
        detector.push_to_hub(REPO)
    [repo] = hub.repos.values()
    assert repo.private
    assert len(repo.commits) == 2
    assert f'from_pretrained("{REPO}"'.encode() in repo.files["README.md"]
    Detector.from_pretrained(REPO, revision=next(iter(repo.tags)), dtype=torch.bfloat16).save_pretrained(
        tmp_path
    )
    assert same_weights(tmp_path, tiny_model)
    assert read_results(tmp_path) == read_results(tiny_model)


def test_a_detector_without_results_is_pushed_with_the_given_token(hub, tiny_detector, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "")
    bare = Detector(tiny_detector.network)
    with pytest.raises(HalluspanError, match="user/name"):
        bare.push_to_hub("mine")
    bare.push_to_hub(REPO, private=False, token=TOKEN)
    assert b"gives no scores" in hub.repos["model", REPO].files["README.md"]
    Detector.from_pretrained(REPO).save_pretrained(tmp_path)
    assert not (tmp_path / "results.json").exists()


def test_the_custom_pipeline_agrees_with_the_detector(tiny_release):
    folder = tiny_release / "model"
    check = pipeline(TASK, model=str(folder), trust_remote_code=True, device="cpu")
    detector = Detector.from_pretrained(folder, device="cpu", dtype=torch.float32)
    items = read_sample()
    rows = [{"question": one.question, "answer": one.answer, "evidence": one.evidence} for one in items]
    rows += [{"answer": " ".join(one.answer for one in items)}, {"answer": ""}]
    rows += [
        {"model_input": "Who?", "model_output_text": "Armstrong </s>.", "evidence": ["Aldrin.", "Collins."]}
    ]
    expected = [{**found.to_dict(), "verdict": found.verdict} for found in detector.detect_many(rows)]
    assert check(rows, batch_size=8) == check(iter(rows)) == expected
    assert check(**rows[0]) == check(rows[0])
    assert check("In 1873.")["hard_labels"] == detector.detect(answer="In 1873.").to_dict()["hard_labels"]
    with pytest.raises(ValueError, match="row 1: no answer"):
        check(question="Who?")
    with pytest.raises(ValueError, match="trust_remote_code"):
        pipeline(TASK, model=str(folder))


def test_the_custom_pipeline_needs_no_library_for_reading_files():
    assert not {"halluspan", "openpyxl", "pyarrow", "lxml", "datasets", "gradio"} & set(bundle().libraries)
