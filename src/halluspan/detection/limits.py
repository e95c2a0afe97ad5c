"""The largest input that a detector takes, in characters."""

from halluspan.errors import HalluspanError
from halluspan.records import Record

LIMITS = {"question": 100_000, "answer": 200_000, "evidence": 5_000_000}


def check_limits(record: Record) -> None:
    sizes = (len(record.question), len(record.answer), sum(map(len, record.evidence)))
    for (name, limit), size in zip(LIMITS.items(), sizes, strict=True):
        if size > limit:
            raise HalluspanError(f"the {name} has {size:,} characters; the limit is {limit:,}")
