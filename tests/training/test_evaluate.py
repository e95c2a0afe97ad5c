import json

import pytest

from halluspan.cli import main
from halluspan.layout import read_results
from halluspan.records import Record
from halluspan.training import baselines
from halluspan.training.pages import reference_pages
from halluspan.training.recipe import Source, read_recipe
from halluspan.training.sources import Origins


def test_evaluate_repeats_the_training_scores_and_adds_what_is_asked(tiny_model, sample_dataset, tmp_path):
    words = ["evaluate", "--model", tiny_model, "--dataset", sample_dataset, "--out", tmp_path / "r.json"]
    words += ["--against", tiny_model, "--entities", tiny_model, "--plot", tmp_path / "p.png"]
    assert main([*map(str, words), "--also", "noisy", "off_topic", "snippets", "pipeline"]) == 0
    results = json.loads((tmp_path / "r.json").read_text())
    assert results["scores"]["evidence"] == read_results(tiny_model)["scores"]["evidence"]
    assert list(results["scores"]) == [
        "evidence",
        "no_evidence",
        "noisy",
        "off_topic",
        "snippets",
        "pipeline",
    ]
    assert results["against"]["differences"]["evidence"]["mean"]["iou_interval"] == [0, 0]
    assert results["baselines"]["named_entities"] == results["scores"]["pipeline"] | {"tagger": "model"}
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_no_language_is_scored_by_a_model_that_saw_it(tiny_backbone, sample_dataset, monkeypatch):
    seen, train_stage = [], baselines.train_stage

    def watched(learner, stage):
        seen.append({record.lang for part in stage.parts for record in part.records})
        return train_stage(learner, stage)

    monkeypatch.setattr(baselines, "train_stage", watched)
    overrides = [
        f"backbone={tiny_backbone}",
        "stages.0.epochs=1",
        "stages.0.sources.0.languages=['en', 'zh']",
    ]
    records = [Record("Q", "An answer.", lang=lang) for lang in ("en", "ca", "zh", "eu")]
    scores = baselines.leave_one_language_out(
        read_recipe("organisers", overrides), records, Origins(str(sample_dataset))
    )
    assert seen == [{"zh"}, {"en", "zh"}, {"en"}]
    assert list(scores.languages) == ["ca", "en", "eu", "zh"]


@pytest.mark.slow
def test_reference_pages_match_their_questions(shared_data, tmp_path):
    assert main(["build", "--sources", str(shared_data), "--out", str(tmp_path / "d")]) == 0
    pages = reference_pages(
        Source(config="mushroom_sv", split="validation"), Origins(str(tmp_path / "d"), shared_data)
    )
    assert len(pages) > 45
    assert not any("<div" in text or "mw.loader" in text for text in pages.values())
