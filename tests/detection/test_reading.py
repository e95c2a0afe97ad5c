"""The second reading, with a tiny random DeBERTa, and then with the real one."""

import copy
import json
import random
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import DebertaV2Config, DebertaV2ForSequenceClassification, pipeline

from halluspan import Detector
from halluspan.cli import main
from halluspan.detection.decoding import Scored
from halluspan.detection.remote_code import TASK
from halluspan.files.atomic import write_jsonl
from halluspan.layout import read_results
from halluspan.model_cards.model import model_card
from halluspan.records import Record
from halluspan.sample import read_sample
from halluspan.spans import to_mask
from halluspan.training.calibration import calibrate
from halluspan.training.reader import Words, fit_head
from halluspan.training.recipe import Source
from halluspan.training.sources import Origins, read_source
from halluspan.words import word_ranges

ITEMS = read_sample()
RECORDS = [Record(item.question, item.answer, (item.evidence,)) for item in ITEMS]
RECIPE = """
backbone = '{backbone}'
calibration = [{{ kind = "written", folds = [0], limit = 40 }}]
false_alarms = 0.1
reader = {{ model = '{reader}', layers = 1, sure = 1, sources = [{{ kind = "written", limit = 150 }}] }}
stages = [{{ name = "short", sources = [{{ split = "validation", limit = 4 }}] }}]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, tiny_tokenizer, tiny_model, sample_dataset, deberta_options):
    work = tmp_path_factory.mktemp("reading")
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    config = DebertaV2Config(vocab_size=len(tiny_tokenizer), num_labels=3, **sizes, **deberta_options)
    torch.manual_seed(0)
    DebertaV2ForSequenceClassification(config).save_pretrained(work / "reader")
    tiny_tokenizer.save_pretrained(work / "reader")
    (work / "recipe.toml").write_text(RECIPE.format(backbone=tiny_model, reader=work / "reader"))
    words = ["train", work / "recipe.toml", "--dataset", sample_dataset, "--out", work / "model"]
    assert main(list(map(str, words))) == 0
    return work / "model"


@pytest.fixture(scope="module")
def detector(folder):
    return Detector.from_pretrained(folder)


def with_reader(detector, **changes):
    changed = copy.copy(detector)
    vars(changed).pop("reader", None)
    changed.settings = replace(detector.settings, reader=replace(detector.settings.reader, **changes))
    return changed


def test_training_saves_the_reader_and_the_card_names_it(folder, detector):
    assert len(detector.settings.reader.head) == 32 + 1
    assert detector.settings.reader.calibration[1] > 0
    results = read_results(folder)
    assert results["runtime"]["reader"] == "reader"
    assert "second reading" in model_card(results, ["model"])


def test_the_reader_stops_at_its_last_layer_in_every_runtime(folder, detector):
    windows = detector.reader.encoder.encode("It opened in 1932.", "In 1923.").windows
    exact = Detector.from_pretrained(folder, device="cpu", dtype=torch.float32)
    whole = with_reader(exact, layers=None).reader
    inputs = {name: torch.from_numpy(one) for name, one in whole.encoder.pad(windows, 64).items()}
    levels = whole.model(**inputs, output_hidden_states=True).hidden_states
    for layers, one in ((1, exact), (1, detector), (2, with_reader(detector, layers=None))):
        (found,) = one.reader.run(windows, "last_hidden_state")
        distances = [np.abs(level[0, : len(found)].detach().numpy() - found).mean() for level in levels]
        assert np.argmin(distances) == layers


def test_a_model_of_format_1_opens_with_a_whole_reader_and_no_lean(folder, detector, tmp_path):
    old = shutil.copytree(folder, tmp_path / "old")
    config = json.loads((old / "config.json").read_bytes())
    config["halluspan"]["format"] = 1
    reader = config["halluspan"]["reader"]
    del config["halluspan"]["lean"], reader["layers"], reader["sure_share"]
    (old / "config.json").write_text(json.dumps(config))
    expected = with_reader(detector, layers=None).stream(RECORDS)
    assert list(Detector.from_pretrained(old).stream(RECORDS)) == list(expected)


def test_the_gate_keeps_false_alarms_within_the_recipes_share(detector):
    rows = read_source(Source(kind="written", folds=[0], limit=40), Origins(None))
    right = [record for record in rows if not record.hard_labels]
    assert sum(bool(found.spans) for found in detector.stream(right)) <= 0.1 * len(right)
    assert calibrate(detector, rows, 0).gate > max(found.risk for found in detector.stream(right))


def test_only_doubtful_answers_with_evidence_are_read_again(detector):
    risks = [found.risk for found in with_reader(detector, sure=0).stream(RECORDS)]
    sure = float(np.median(risks))
    scored = list(with_reader(detector, sure=sure).score([*RECORDS, Record("When?", "In 1873.")]))
    assert [one.second is not None for one in scored] == [*(risk <= sure for risk in risks), False]
    assert any(one.second is not None for one in scored)


def test_an_answer_that_is_largely_wrong_is_not_read_again_unless_it_is_short(detector):
    settings = with_reader(detector, sure=1, sure_share=0.2).settings

    def doubtful(answer, logit):
        encoded = detector.encoder.encode("When?", answer, ["In 1837."])
        return Scored(answer, encoded, [np.full(len(one.ids), logit) for one in encoded.windows]).doubtful(
            settings
        )

    assert doubtful("In 1873.", 9.0)
    assert doubtful("In 1873. " * 40, -3.0)
    assert not doubtful("In 1873. " * 40, 0.0)


def test_every_word_is_read_whatever_the_text(detector):
    rng = random.Random(0)
    pieces = ["the", "1990", " ", " ", "\n", ". ", "他", "</s>", "e\u0301", "😀", "\ud800", "كتاب", "x" * 300]
    texts = ["".join(rng.choices(pieces, k=rng.choice([1, 5, 200]))) for _ in range(60)]
    records = [Record(*rng.sample(texts, 2), (rng.choice(texts), "In 1837.")) for _ in range(30)]
    for scored in with_reader(detector, sure=1).score(records):
        read = [False] * len(scored.answer) if scored.second is None else np.isfinite(scored.second).tolist()
        assert read == to_mask(word_ranges(scored.answer), len(scored.answer)).tolist()


def test_support_that_there_was_no_room_to_show_lowers_the_risk(detector):
    short = Record("What is there?", "A tower, a river and a bridge.", ("A tower. A river. A bridge.",))
    padding = "and so on " * 30
    long = replace(short, evidence=tuple(f"A {word} {padding}." for word in ("tower", "river", "bridge")))
    strict, mild = (list(with_reader(detector, allowance=one).stream([short, long])) for one in (0, 6))
    assert mild[0].risk == strict[0].risk
    assert mild[1].risk < strict[1].risk


def test_the_order_and_splitting_of_evidence_change_nothing(detector):
    texts = ["Work began in 1923.", "It opened in 1932.", "Ferries still cross the harbour."]
    asked = ("When did it open?", "It opened in 1923.")
    assert detector.detect(*asked, " ".join(texts)) == detector.detect(*asked, texts[::-1])


def test_a_reader_that_cannot_be_opened_is_reported_and_the_first_pass_stands(detector, tmp_path):
    with pytest.warns(UserWarning, match="without the second reading"):
        found = list(with_reader(detector, model=str(tmp_path)).stream(RECORDS))
    assert found == list(with_reader(detector, sure=0).stream(RECORDS))


@pytest.mark.filterwarnings("ignore:Going on without")
def test_a_run_without_its_reader_is_not_resumed_with_it(folder, tmp_path, monkeypatch, capsys):
    write_jsonl(tmp_path / "in.jsonl", [{"answer": "In 1923.", "evidence": "In 1932."}])
    words = ["detect", str(tmp_path / "in.jsonl"), "--model", str(folder), "--out", str(tmp_path / "out")]
    reader = folder.with_name("reader")
    with monkeypatch.context() as interrupted:
        interrupted.setattr("halluspan.commands.resuming.Output.finish", lambda _: None)
        away = reader.rename(tmp_path / "away")
        try:
            assert main(words) == 0
        finally:
            away.rename(reader)
    assert main(words) == 0
    assert "Starting anew" in capsys.readouterr().err


def test_the_custom_pipeline_reads_again_too(folder, detector, tmp_path):
    detector.save_pretrained(tmp_path)
    check = pipeline(TASK, model=str(tmp_path), trust_remote_code=True, device="cpu")
    rows = [{"question": one.question, "answer": one.answer, "evidence": one.evidence} for one in ITEMS]
    exact = Detector.from_pretrained(folder, device="cpu", dtype=torch.float32)
    risks = [found["risk"] for found in check(rows)]
    assert risks == [found.risk for found in exact.detect_many(rows)]
    assert risks != [found.risk for found in with_reader(exact, sure=0).detect_many(rows)]


def test_a_reader_that_is_a_local_folder_is_not_published(detector, tmp_path, capsys):
    detector.save_pretrained(tmp_path / "model")
    assert main(["cards", str(tmp_path)]) == 0
    assert main(["publish", str(tmp_path), "--namespace", "me", "--dry-run"]) == 1
    assert "name it by a Hub id" in capsys.readouterr().err


def test_the_head_applies_to_vectors_as_they_come():
    vectors = np.random.default_rng(0).normal(50, [0.1, 5, 1], (600, 3)).astype(np.float32)
    wrong = vectors[:, 0] > 50
    *weights, bias = fit_head(Words(vectors, wrong * 1.0, np.arange(600) // 3))
    assert np.mean((vectors @ weights + bias > 0) == wrong) > 0.95


@pytest.mark.slow
@pytest.mark.parametrize(
    ("right", "wrong", "word"),
    [
        ("Passenger numbers went up by 6 percent.", "Passenger numbers went down by 6 percent.", "down"),
        ("The airport is run by Norda Group.", "The airport is run by Helm Air.", "Helm"),
    ],
)
def test_the_shipped_detector_sees_errors_that_shared_words_hide(right, wrong, word):
    evidence = (
        "Norda Group runs the airport. Passenger numbers rose by 6 percent after Helm Air added two routes."
    )
    detector = Detector.from_pretrained()
    assert detector.detect("What is known of the airport?", right, evidence).spans == []
    assert any(
        word in span.text for span in detector.detect("What is known of the airport?", wrong, evidence).spans
    )
