"""Turn a detection into a suggestion."""

from typing import TYPE_CHECKING

from halluspan.correction.result import Edit, Suggestion
from halluspan.detection.result import Detection
from halluspan.records import Record
from halluspan.words import WORD

if TYPE_CHECKING:
    from halluspan.detection.detector import Detector


def suggest(detector: "Detector", record: Record, found: Detection, llm: object = None) -> Suggestion:
    if found.risk is None:
        return Suggestion.of(
            record.answer, [], found.spans, "Nothing is changed, because no evidence was read."
        )
    edits, unverified = [], []
    for span in found.spans:
        numbers = [w for w in WORD.findall(span.passage or "") if w[0].isdecimal() and w not in record.answer]
        if span.text.isdecimal() and len(numbers) == 1:
            edits.append(Edit(span.start, span.end, span.text, numbers[0], span.passage))
        else:
            unverified.append(span)
    note = f"{len(edits)} edits from the evidence; {len(unverified)} spans stay unverified."
    return Suggestion.of(record.answer, edits, unverified, note)
