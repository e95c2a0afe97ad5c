"""The largest input that a detector takes, in characters."""

from collections.abc import Sequence
from dataclasses import replace

from halluspan.files.tables import Row
from halluspan.records import Record, read_record

LIMITS = {"question": 100_000, "answer": 200_000, "evidence": 5_000_000}


def read_checked(row: Row, more_evidence: Sequence[str] = ()) -> Record:
    """The row as a record, refused if it is past a limit."""
    record = read_record(row)
    record = replace(record, evidence=(*record.evidence, *more_evidence))
    sizes = (len(record.question), len(record.answer), sum(map(len, record.evidence)))
    for (name, limit), size in zip(LIMITS.items(), sizes, strict=True):
        if size > limit:
            raise row.error(f"the {name} has {size:,} characters; the limit is {limit:,}")
    return record
