"""Turn a detection into a suggestion: propose edits, and keep those that the detector no longer flags."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING

from halluspan.chat import Chat
from halluspan.correction.checking import (
    MIN_PROBABILITY,
    TRIES,
    Candidate,
    checked,
    first_to_pass,
    overlapping,
)
from halluspan.correction.clauses import removable
from halluspan.correction.features import Scene
from halluspan.correction.llm import propose
from halluspan.correction.ranking import options, ranked, shipped_weights, words_of
from halluspan.correction.result import Edit, Suggestion
from halluspan.correction.texts import coverage, read, size
from halluspan.detection.evidence import Match, Passage, split_passages
from halluspan.detection.result import Detection, Span
from halluspan.errors import HalluspanError
from halluspan.records import Record
from halluspan.rewriting.rewrite import Rewrite
from halluspan.spans import Mask, Range, to_mask, to_ranges
from halluspan.words import word_ranges

if TYPE_CHECKING:
    from halluspan.detection.detector import Detector

# These bound the work: the spans that are looked at, their length, and what is read for each.
MAX_SPANS = 24
MAX_SPAN_WORDS = 8
EVIDENCE_WORDS = 130
QUESTION_CHARS = 400
SENTENCE_CHARS = 2000
# Evidence this short is read whole, since "It opened in 1932" may share no word with the answer.
SHORT_EVIDENCE = 2000
# Evidence that covers less of the question and of the unflagged words is about something else.
ON_TOPIC = 0.12
# A removal needs evidence that covers this much of the rest, and less than this of what goes.
REST_COVERED, REMOVED_COVERED = 0.35, 0.5


@dataclass(frozen=True)
class _Doubt:
    """A span, the sentence that it starts in, and the passages to read for it, best first."""

    span: Span
    offset: int
    sentence: str
    passages: list[Passage]


def suggest(detector: "Detector", record: Record, found: Detection, llm: Chat | None = None) -> Suggestion:
    answer = record.answer
    if found.answer != answer:
        raise HalluspanError("the detection is of another answer than the record's")

    def unchanged(reason: str) -> Suggestion:
        return Suggestion.of(answer, [], found.spans, f"Nothing is changed, because {reason}.")

    if found.risk is None or not record.evidence:
        unread = record.evidence and detector.settings.marks != "evidence"
        return unchanged(
            "this model does not read evidence" if unread else "there is no evidence to correct from"
        )
    if not found.spans:
        return unchanged("nothing was found that the evidence does not support")
    matches = detector.encoder.encode(record.question, answer, record.evidence).matches
    doubts = list(_doubts(record, found, matches))
    if llm is not None:
        passages = list(dict.fromkeys(passage.text for doubt in doubts for passage in doubt.passages))
        proposed = list(propose(llm, record, [d.span for d in doubts], passages)) if passages else []
        edits, still = checked(detector, record, proposed)
    else:
        question = record.question[-QUESTION_CHARS:]
        doubts = [doubt for doubt in doubts if _on_topic(question, doubt, found.spans) >= ON_TOPIC]
        if not doubts:
            return unchanged("the evidence seems to be on another subject, or in another language")
        edits, still = first_to_pass(detector, record, _replacements(detector, question, doubts))
        rest = Rewrite.from_edits(answer, ((start, end, " ") for start, end in found.hard_labels)).revised
        relevant = {passage.text: passage for _, match in matches for passage in match.passages}
        if coverage(f"{question} {rest}", relevant.values()) >= REST_COVERED:
            edits += _removals(found, doubts, edits)
    if not edits:
        source = "the evidence offers" if llm is None else f"{llm.model} proposed"
        return unchanged(f"{source} no correction that passes the check; the marked text stays unverified")
    left = list(_unverified(found, edits, still))
    return Suggestion.of(answer, edits, left, _note(edits, left, llm))


def _doubts(record: Record, found: Detection, matches: Sequence[tuple[Range, Match]]) -> Iterator[_Doubt]:
    whole = split_passages(record.evidence) if sum(map(len, record.evidence)) <= SHORT_EVIDENCE else []
    ends = [end for (_, end), _ in matches]
    likeliest = sorted(found.spans, key=lambda span: -span.prob)[:MAX_SPANS]
    for span in sorted(likeliest, key=lambda span: span.start):
        if (number := bisect_right(ends, span.start)) == len(matches):
            continue
        (start, end), match = matches[number]
        passages, room = [], EVIDENCE_WORDS
        for passage in {one.text: one for one in (*match.passages, *whole)}.values():
            if room >= len(passage.words) and len(passage.text) <= SENTENCE_CHARS:
                passages.append(passage)
                room -= len(passage.words)
        # A match ends with its last word, and the full stop after it helps the encoder.
        yield _Doubt(span, start, record.answer[start : end + 1].rstrip(), passages)


def _on_topic(question: str, doubt: _Doubt, spans: Sequence[Span]) -> float:
    letters = list(doubt.sentence)
    for span in spans:
        inside = slice(max(span.start - doubt.offset, 0), max(span.end - doubt.offset, 0))
        letters[inside] = " " * len(letters[inside])
    return coverage(f"{question} {''.join(letters)}", doubt.passages) if doubt.passages else 0.0


def _replacements(detector: "Detector", question: str, doubts: Sequence[_Doubt]) -> Iterator[list[Candidate]]:
    """For each span, what might replace it, best first."""
    doubts = [d for d in doubts if size(d.span.text) <= MAX_SPAN_WORDS and len(d.sentence) <= SENTENCE_CHARS]
    texts = (text for d in doubts for text in (question, d.sentence, *(p.text for p in d.passages)))
    readings = read(detector.network, texts)
    scenes: dict[int, Scene] = {}
    for doubt in doubts:
        span, offset = doubt.span, doubt.offset
        if offset not in scenes:
            scenes[offset] = Scene(doubt.sentence, question, [p.text for p in doubt.passages], readings)
        if words := words_of(scenes[offset].answer, span.start - offset, span.end - offset):
            candidates: list[Candidate] = []
            for edit, prob in islice(ranked(options(scenes[offset], words), shipped_weights()), TRIES):
                edit = replace(edit, start=edit.start + offset, end=edit.end + offset)
                # A site may reach past its span, and differ from the evidence only there.
                if prob < MIN_PROBABILITY or not overlapping(span.start, span.end, [edit]):
                    break
                candidates.append(Candidate(edit, prob, offset))
            yield candidates


def _removals(found: Detection, doubts: Sequence[_Doubt], made: Sequence[Edit]) -> list[Edit]:
    answer = found.answer
    flagged = to_mask(found.hard_labels, len(answer))
    edits = []
    for start, end in removable(answer, flagged):
        doubt = next((d for d in doubts if d.span.start < end and start < d.span.end), None)
        text = answer[start:end]
        if doubt and not overlapping(start, end, made) and coverage(text, doubt.passages) < REMOVED_COVERED:
            edits.append(Edit(start, end, text, "", doubt.span.passage))
    return edits


def _unverified(found: Detection, edits: Sequence[Edit], still: Mask) -> Iterator[Span]:
    """Each span that no edit touches, and what is left of the others if it is `still` flagged."""
    left = still & ~to_mask(((edit.start, edit.end) for edit in edits), len(still))
    for span in found.spans:
        if not overlapping(span.start, span.end, edits):
            yield span
            continue
        for start, end in to_ranges(left[span.start : span.end]):
            if words := word_ranges(span.text[start:end]):
                start, end = span.start + start + words[0][0], span.start + start + words[-1][1]
                yield replace(span, start=start, end=end, text=found.answer[start:end])


def _note(edits: Sequence[Edit], left: Sequence[Span], llm: Chat | None) -> str:
    def count(items: Sequence[object], noun: str) -> str:
        return f"{len(items)} {noun}{'s' * (len(items) != 1)}"

    source = "based on the evidence" if llm is None else f"by {llm.model}"
    rest = f", with {count(left, 'span')} left unverified" if left else ""
    return (
        f"{count(edits, 'edit')} {source}{rest}; read {'it' if len(edits) == 1 else 'them'} before accepting."
    )
