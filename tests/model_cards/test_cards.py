import json
import re
import shutil
from pathlib import Path

import pytest
from huggingface_hub import DatasetCard, ModelCard, SpaceCard
from markdown_it import MarkdownIt

from halluspan.cli import main
from halluspan.detection import locating
from halluspan.layout import PARTS, read_release, read_results
from halluspan.model_cards.cards import shipped_cards
from halluspan.model_cards.model import model_card
from halluspan.model_cards.rendering import REPO
from halluspan.reporting import share, with_interval
from halluspan.training.results import leaderboard

RENDERED = Path(__file__).parents[2] / "model_cards" / "rendered"


@pytest.fixture
def results(tiny_model):
    return read_results(tiny_model)


@pytest.fixture
def official(results):
    """The tiny model's results, in the shape that a run on the real test set has."""
    results["data"]["sample"] = False
    results["training"]["recipe"]["backbone"] = "FacebookAI/xlm-roberta-base"
    return {**results, "leaderboard": leaderboard()}


def test_the_shipped_cards_match_their_results():
    kept = {path.name: path.read_text(encoding="utf-8") for path in RENDERED.glob("*.md")}
    assert kept == shipped_cards(), "run `halluspan cards --shipped model_cards/rendered`"


def test_shipped_cards_are_written_for_detectors_with_results(tiny_model, tmp_path, monkeypatch):
    shutil.copytree(tiny_model, tmp_path / "shipped" / "small")
    (tmp_path / "shipped" / "large").mkdir()
    monkeypatch.setattr(locating, "SHIPPED", tmp_path / "shipped")
    assert main(["cards", "--shipped", str(tmp_path / "out")]) == 0
    [card] = (tmp_path / "out").iterdir()
    assert (card.name, ModelCard.load(card).data.model_name) == ("small.md", "halluspan-small")


def test_the_model_card_holds_the_results_files_figures(results):
    card = ModelCard(model_card(results, PARTS))
    listed = {(one.dataset_config, one.metric_name): one.metric_value for one in card.data.eval_results}
    for setting, title in (("evidence", "with evidence"), ("no_evidence", "no evidence")):
        summary = results["scores"][setting]
        assert with_interval(summary["mean"], "iou") in card.text
        assert listed["mushroom", f"Cor, {title}"] == round(summary["mean"]["cor"], 4)
        for lang, one in summary["languages"].items():
            assert listed[f"mushroom_{lang}", f"IoU, {title}"] == round(one["iou"], 4)
    assert all(share(one["right_flagged"]) in card.text for one in results["false_alarms"].values())
    assert "tuned on the model-written sample" in card.text
    assert not re.search("UCSC|competition|annotators|a second|oracle", card.text)
    assert (card.data.datasets, card.data.base_model) == ([REPO], None)


def test_a_card_of_real_results_says_how_they_were_made(official):
    official["scores"]["wikipedia"] = official["scores"]["evidence"]
    official["speed"] = {"answers_per_second": 25.64, "machine": official["training"]["machine"]}
    card = ModelCard(model_card(official, ["model"]))
    for words in (
        "The evidence is UCSC's",
        "after the competition",
        "an oracle setting",
        "25.6 answers a second",
    ):
        assert words in card.text
    assert "tuned on the model-written sample" not in card.text
    assert (card.data.datasets, card.data.base_model) == (None, "FacebookAI/xlm-roberta-base")


@pytest.mark.parametrize(
    ("mean", "low", "verdict"),
    [
        (0.65, 0.64, "a significant lead"),
        (0.65, 0.62, "higher, but not significantly"),
        (0.6, 0.59, "no lead"),
    ],
)
def test_a_lead_is_significant_only_above_the_interval(official, mean, low, verdict):
    official["scores"]["evidence"]["mean"] |= {"iou": mean, "iou_interval": [low, 0.7]}
    assert f"IoU, with evidence: {mean:.3f} against 0.629, {verdict}." in model_card(official, PARTS)


@pytest.mark.parametrize(
    ("source", "credit"),
    [
        ({}, "Mu-SHROOM's human annotators"),
        ({"kind": "written"}, "Model-written"),
        ({"kind": "pairs"}, "Rule-made"),
        ({"teacher": "large"}, "Model-labelled"),
        ({"kind": "cantharellus"}, "GPT-4o"),
    ],
)
def test_training_data_is_credited_to_what_made_it(official, source, credit):
    official["training"]["recipe"]["stages"][0]["sources"][0] |= source
    text = model_card(official, PARTS)
    assert credit in text
    assert ("human annotators" in text) == (not source)


def test_a_model_without_evidence_or_training_claims_neither(official):
    del official["scores"]["evidence"], official["training"]
    card = ModelCard(model_card({**official, "false_alarms": {}}, PARTS))
    assert all(words in card.text for words in ("It reads no evidence", "Not measured", "No record of"))
    assert not re.search("evidence=|does not support|The evidence is", card.text)
    assert "gives no scores" in model_card(None, ["model"])


def test_a_users_text_stays_text(results):
    text = "<img src=x> [a](b)\n```\n# c | d"
    results["training"]["recipe"]["description"] = results["training"]["recipe"]["stages"][0]["name"] = text
    page = MarkdownIt("commonmark").enable("table").render(ModelCard(model_card(results, PARTS)).text)
    assert "<img" not in page
    assert page.count(">&lt;img src=x&gt; [a](b) ``` # c | d</") == 2


def check_dataset_card(folder, built):
    card = DatasetCard.load(folder / "README.md")
    assert card.data.configs == DatasetCard.load(built / "README.md").data.configs
    assert not re.findall(r"^\| `\w+` +\|[^|]+\| +\|$", card.text.partition("## Columns")[2], re.MULTILINE)
    row, covered, *_ = map(json.loads, re.findall(r"```json\n(.*?)```", card.text, re.DOTALL))
    assert covered == [row["model_output_text"][start:end] for start, end in row["hard_labels"]]
    return card


def test_the_samples_dataset_card_credits_no_person(tiny_release, sample_dataset):
    card = check_dataset_card(tiny_release / "dataset", sample_dataset)
    assert "model-written sample" in card.data.pretty_name
    assert "human" not in card.text
    assert (card.data.license, card.data.annotations_creators) == (["apache-2.0"], ["machine-generated"])


@pytest.mark.slow
def test_the_real_dataset_card_credits_each_source(shared_data, tmp_path):
    built = tmp_path / "built"
    assert main(["build", "--sources", str(shared_data), "--out", str(built)]) == 0
    folder = shutil.copytree(built, tmp_path / "release" / "dataset")
    assert main(["cards", str(folder.parent)]) == 0
    card = check_dataset_card(folder, built)
    assert card.data.license == ["apache-2.0", "cc-by-4.0"]
    for words in ("Vázquez et al.", "Team UCSC", "Wang et al.", "1,902 `test`", "Chinese test set"):
        assert words in card.text
    commits = {source["commit"] for source in read_release(folder.parent)["provenance"]["sources"]}
    assert len(commits) == 3
    assert all(commit in card.text for commit in commits)


def test_the_space_card_pins_its_versions(tiny_release):
    import gradio

    data = SpaceCard.load(tiny_release / "space" / "README.md").data
    assert (data.sdk, data.sdk_version, data.models, data.datasets) == (
        "gradio",
        gradio.__version__,
        [REPO],
        [REPO],
    )
    assert re.fullmatch(r"3\.\d\d", data.python_version)
    assert len(data["short_description"]) <= 60
    assert (tiny_release / "space" / data.app_file).is_file()


def test_writing_cards_again_changes_nothing_and_keeps_an_edited_card(release):
    manifest = read_release(release)
    (release / "model" / "README.md").write_text("Mine.")
    assert main(["cards", str(release)]) == 0
    assert read_release(release) == manifest
    assert [path.read_text() for path in release.glob("*/README.*.md")] == ["Mine."]


@pytest.mark.parametrize(
    ("lost", "message"),
    [
        ("dataset", "has no dataset folder"),
        ("dataset/README.md", "has no readable `configs`"),
        ("model/.halluspan-files", "was not written by halluspan"),
    ],
)
def test_a_folder_that_is_no_release_is_refused(release, capsys, lost, message):
    (release / lost).rename(release.parent / "lost")
    assert main(["cards", str(release)]) == 1
    assert message in capsys.readouterr().err
