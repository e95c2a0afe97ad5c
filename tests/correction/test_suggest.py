import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from chat_server import serve_chat

from halluspan import Detection, Detector, HalluspanError, Rewrite, Span
from halluspan.chat import Chat
from halluspan.correction import Edit, suggest
from halluspan.records import Record
from halluspan.sample import read_sample
from halluspan.spans import to_mask, to_ranges, unbracket

QUESTION = "When did the harbour bridge open?"
OPENED = "The harbour bridge opened in 1932 after years of work."
EVIDENCE = f"{OPENED} Its arch is made of steel. A tunnel under the city followed in 1992."
WRONG = "The harbour bridge opened in ⟦1950⟧ after long work."


def flagged(marked, evidence=EVIDENCE, question=QUESTION):
    answer, spans = unbracket(marked)
    found = Detection(answer, [Span(s, e, 0.9, answer[s:e], OPENED) for s, e in spans], [], 0.9)
    return Record(question, answer, (evidence,)), found


def test_a_span_takes_the_value_that_plays_its_role_in_the_evidence(lenient):
    suggestion = lenient.correct(*flagged(f"\n  {WRONG}\n"))
    assert isinstance(suggestion, Rewrite)
    assert suggestion.revised == "\n  The harbour bridge opened in 1932 after long work.\n"
    assert (suggestion.edits, suggestion.unverified) == ([Edit(32, 36, "1950", "1932", OPENED)], [])
    assert json.loads(json.dumps(suggestion.to_dict()))["deletions"] == [[32, 36]]


def test_only_the_flagged_one_of_two_equal_words_changes(lenient):
    suggestion = lenient.correct(*flagged(f"Plans date from 1950. {WRONG}"))
    assert suggestion.revised == "Plans date from 1950. The harbour bridge opened in 1932 after long work."


@pytest.mark.parametrize(
    "marked", ["In 1932 the harbour bridge opened in ⟦1950⟧.", "The harbour bridge opened in ⟦1932⟧."]
)
def test_a_value_that_the_sentence_already_has_is_no_correction(lenient, marked):
    assert lenient.correct(*flagged(marked, OPENED)).edits == []


def test_an_edit_that_is_flagged_again_is_dropped(strict):
    record, found = flagged(WRONG)
    suggestion = strict.correct(record, found)
    assert (suggestion.revised, suggestion.unverified) == (record.answer, found.spans)
    assert "no correction that passes the check" in suggestion.note


def test_a_clause_goes_only_if_the_evidence_lacks_it(lenient):
    start = "The harbour bridge opened in 1932"
    suggestion = lenient.correct(
        *flagged(f"{start}, and ⟦seven kings danced on it all night with their horses⟧.")
    )
    assert (suggestion.revised, suggestion.unverified) == (f"{start}.", [])
    kept = lenient.correct(*flagged(f"{start}, and ⟦a tunnel under the city followed it in the end⟧."))
    assert (kept.edits, len(kept.unverified)) == ([], 1)


def test_nothing_changes_without_evidence_on_the_subject_and_the_note_says_why(lenient, strict):
    suggestion = strict.rewrite(QUESTION, "It opened in 1950.")
    assert (suggestion.revised, suggestion.edits) == ("It opened in 1950.", [])
    assert suggestion.unverified
    assert "no evidence" in suggestion.note
    assert "another subject" in lenient.correct(*flagged(WRONG, "The poet was born in 1932.")).note
    assert "nothing was found" in lenient.rewrite(QUESTION, "It opened in 1932.", EVIDENCE).note


def test_bad_input_is_refused(lenient):
    with pytest.raises(HalluspanError, match="answer"):
        lenient.rewrite(QUESTION)
    with pytest.raises(HalluspanError, match="another answer"):
        lenient.correct(Record(QUESTION, "Other.", (EVIDENCE,)), flagged(WRONG)[1])


def test_any_spans_give_edits_from_the_evidence_and_no_span_is_lost(lenient, monkeypatch):
    monkeypatch.setattr(suggest, "MIN_PROBABILITY", 0)
    rng, edits = random.Random(0), 0
    noise = ["", "", "\n", "\ud800", "</s>", "😀", " (1) ", "\u200c", "...", "\0"]
    for item in read_sample() * 2:
        cut = rng.randrange(len(item.answer))
        answer = item.answer[:cut] + rng.choice(noise) + item.answer[cut:]
        starts = rng.choices(range(len(answer)), k=3)
        ranges = to_ranges(to_mask([(s, s + rng.choice((1, 4, 9, 60))) for s in starts], len(answer)))
        found = Detection(answer, [Span(s, e, rng.random(), answer[s:e]) for s, e in ranges], [], 0.9)
        question = rng.choice((item.question, item.question, "", "?"))
        suggestion = lenient.correct(Record(question, answer, (item.evidence,)), found)
        assert suggestion.original == answer
        for edit in suggestion.edits:
            assert answer[edit.start : edit.end] == edit.text != edit.replacement
            assert not edit.replacement or edit.replacement.lower() in edit.passage.lower()
            assert any(edit.start < end and start < edit.end for start, end in ranges)
        for span in found.spans:
            touched = any(e.start < span.end and span.start < e.end for e in suggestion.edits)
            assert touched != (span in suggestion.unverified)
        edits += len(suggestion.edits)
    assert edits > 40


def test_work_is_bounded_and_the_other_spans_stay_unverified(lenient):
    suggestion = lenient.correct(*flagged(f"{WRONG} " * 200))
    assert (len(suggestion.edits), len(suggestion.unverified)) == (suggest.MAX_SPANS, 200 - suggest.MAX_SPANS)


def test_threads_get_their_own_results(lenient):
    cases = [flagged(WRONG, EVIDENCE.replace("1932", str(year))) for year in range(1920, 1932)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda case: lenient.correct(*case), cases)) == [
            lenient.correct(*c) for c in cases
        ]


@pytest.mark.parametrize(
    ("reply", "year"),
    [
        ("Sure! <answer>The harbour bridge opened in 1932 after long work.</answer>", "1932"),
        ("Our harbour bridge opened in 1932 after long labour.", "1932"),
        ("<answer>The harbour bridge opened in", "1950"),
        ("Sorry, I cannot help with that.", "1950"),
        ("", "1950"),
    ],
)
def test_a_chat_model_may_change_the_spans_and_nothing_else(lenient, reply, year):
    with serve_chat(lambda *_: reply) as server, Chat("writer", endpoint=server.url) as llm:
        suggestion = lenient.correct(*flagged(f"{WRONG}\n"), llm=llm)
    assert suggestion.revised == f"The harbour bridge opened in {year} after long work.\n"
    assert "writer" in suggestion.note
    task = json.loads(server.requests[0].body["messages"][1]["content"])
    assert (task["doubted"], task["passages"][0]) == (["1950"], OPENED)


def test_a_chat_model_is_checked_too_and_not_asked_without_evidence(strict):
    with serve_chat(lambda *_: "It opened in 1932.") as server, Chat("writer", endpoint=server.url) as llm:
        assert strict.rewrite(QUESTION, "It opened in 1950.", llm=llm).edits == []
        assert server.requests == []
        assert strict.rewrite(QUESTION, "It opened in 1950.", EVIDENCE, llm=llm).edits == []
        assert len(server.requests) == 1


@pytest.mark.slow
def test_the_default_detector_corrects_a_year_and_leaves_the_right_one():
    detector, right = Detector.from_pretrained(), "The harbour bridge opened in 1932."
    for answer in (right.replace("1932", "1950"), right):
        assert detector.rewrite(QUESTION, answer, EVIDENCE).revised == right


@pytest.mark.slow
def test_a_replacement_that_fails_the_check_gives_way_to_the_next():
    suggestion = Detector.from_pretrained().rewrite(
        "When did the bridge open?",
        "The bridge opened in 1923.",
        "Work began in 1924, and the bridge was opened in March 1932.",
    )
    assert suggestion.revised == "The bridge opened in 1932."
