import json
import shutil

import pytest
import torch

from halluspan import Detector, HalluspanError
from halluspan.sample import read_sample

ROWS = [
    {"question": item.question, "answer": item.answer, "evidence": item.evidence} for item in read_sample()
]


def test_in_eight_bits_an_answers_result_does_not_depend_on_its_company(tiny_model):
    detector = Detector.from_pretrained(tiny_model, device="cpu")
    assert detector.detect_many(iter(ROWS)) == [detector.detect(**row) for row in ROWS]


def test_batched_results_are_the_single_ones_in_order(tiny_model):
    tiny_detector, batches = Detector.from_pretrained(tiny_model, dtype=torch.float32), []
    hook = tiny_detector.network.model.register_forward_hook(
        lambda module, inputs, output: batches.append(len(output.logits))
    )
    together = tiny_detector.detect_many(iter(ROWS))
    hook.remove()
    assert max(batches) > 1
    for row, found in zip(ROWS, together, strict=True):
        alone = tiny_detector.detect(**row)
        assert alone.hard_labels == found.hard_labels
        assert alone.risk == pytest.approx(found.risk, abs=0.01)
        assert all(span.text == row["answer"][span.start : span.end] for span in found.spans)


@pytest.mark.parametrize("evidence", [None, "", [], [" \n"], "..."])
def test_no_evidence_means_no_risk_and_no_passage(tiny_detector, evidence):
    found = tiny_detector.detect("When?", "It was built in 1950.", evidence)
    assert found == tiny_detector.detect("When?", "It was built in 1950.")
    assert found.risk is None
    assert {span.passage for span in found.spans} == {None}


@pytest.mark.parametrize("answer", ["", " \n", "\u200c"])
def test_a_blank_answer_has_no_spans(tiny_detector, answer):
    assert tiny_detector.detect("When?", answer, "In 1950.").spans == []


def test_bad_rows_are_named(tiny_detector):
    with pytest.raises(HalluspanError, match="row 2: no answer"):
        tiny_detector.detect_many([ROWS[0], {"question": "When?"}])
    with pytest.raises(HalluspanError, match="the evidence has 5,000,002 characters"):
        tiny_detector.detect("When?", "Now.", ["x" * 2_500_001] * 2)


def test_models_that_cannot_work_are_refused(tiny_backbone, tiny_model, tmp_path):
    with pytest.raises(HalluspanError, match="no trained classifier"):
        Detector.from_pretrained(tiny_backbone)
    with pytest.raises(HalluspanError, match="cannot open the model"):
        Detector.from_pretrained(tmp_path)
    newer = shutil.copytree(tiny_model, tmp_path / "newer")
    config = json.loads((newer / "config.json").read_text())
    (newer / "config.json").write_text(json.dumps({**config, "halluspan": {"format": 99, "novelty": 1}}))
    with pytest.raises(HalluspanError, match="newer halluspan"):
        Detector.from_pretrained(newer)


@pytest.mark.slow
@pytest.mark.parametrize(
    "evidence",
    [
        "The Sydney Opera House was opened in 1973, after work began in 1959.",
        pytest.param(
            "Work on the Sydney Opera House began in 1959. Queen Elizabeth II opened it on 20 October 1973.",
            marks=pytest.mark.xfail(reason="a known false alarm: the right year's sentence says only `it`"),
        ),
    ],
)
def test_the_shipped_detector_marks_a_changed_year_and_leaves_the_right_one_alone(evidence):
    detector = Detector.from_pretrained()
    question = "When did the Sydney Opera House open?"
    wrong, right = (
        detector.detect(question, f"The Sydney Opera House opened in {y}.", evidence) for y in (1981, 1973)
    )
    assert [(span.text, span.passage in evidence) for span in wrong.spans] == [("1981", True)]
    assert right.spans == []
    assert right.risk < 0.5 < wrong.risk


def test_using_the_tokenizer_directly_does_not_cut_later_answers(tiny_model):
    tiny_detector = Detector.from_pretrained(tiny_model, dtype=torch.float32)
    asked = ("When?", "It was built in 1889. " * 20 + "It fell in 1950.", "It was built in 1889.")
    expected = tiny_detector.detect(*asked)
    tiny_detector.network.tokenizer("Short.", truncation=True, padding="max_length", max_length=8)
    assert tiny_detector.detect(*asked) == expected


@pytest.mark.slow
def test_unrelated_evidence_barely_moves_the_shipped_detector():
    detector = Detector.from_pretrained()
    english = [item for item in read_sample() if item.lang == "en"]
    for item in english:
        more = [other.evidence for other in read_sample() if other.evidence != item.evidence]
        alone, among = (
            detector.detect(item.question, item.answer, texts)
            for texts in (item.evidence, [*more, item.evidence])
        )
        assert among.risk == pytest.approx(alone.risk, abs=0.2)


def test_a_check_writes_nothing_to_a_programs_log(tiny_detector, caplog):
    tiny_detector.detect("When?", "In 1873.", "It was logged in 1837.")
    assert caplog.records == []
