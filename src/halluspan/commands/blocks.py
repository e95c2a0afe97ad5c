"""The input, cut into the blocks that are batched, saved and dealt out to processes.

A row's neighbours in a batch change its result by rounding. So blocks begin at fixed rows, wherever a
run resumes and however many processes share it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any

from halluspan.commands.answers import Answers
from halluspan.commands.fingerprints import fingerprint
from halluspan.errors import HalluspanError
from halluspan.files.atomic import json_line
from halluspan.files.tables import Row, column_key
from halluspan.records import Record

# Rows in a block: enough to fill batches, or few when each costs a request.
ROWS, REMOTE_ROWS = 256, 8


@dataclass(frozen=True)
class Block:
    # How many rows come before it.
    start: int
    rows: list[tuple[Row, Record]]

    def fingerprint(self) -> str:
        return fingerprint(*(row.values for row, _ in self.rows))

    def lines(self, results: Iterable[dict[str, Any]]) -> bytes:
        """Its part of the output: each row's own columns, then its result."""
        pairs = enumerate(zip(self.rows, results, strict=True), self.start + 1)
        text = "".join(json_line(_joined(number, *read, new)) for number, (read, new) in pairs)
        return text.encode(errors="backslashreplace")


class Blocks:
    """Making one reads and checks every row."""

    def __init__(self, answers: Answers, size: int) -> None:
        self._answers, self._size = answers, size
        self.count, self.has_evidence = 0, False
        self.fingerprints: list[str] = []
        for block in self._read():
            self.count += len(block.rows)
            self.has_evidence |= any(record.evidence for _, record in block.rows)
            self.fingerprints.append(block.fingerprint())

    def dealt(self, start: int, rank: int, ranks: int) -> Iterator[Block | None]:
        """One process's block in each round, from row `start` on; None if the last round has none for it."""
        todo = (block for block in self._read_again() if block.start >= start)
        number = -1
        for number, block in enumerate(todo):
            if number % ranks == rank:
                yield block
        if number % ranks < rank:
            yield None

    def _read(self) -> Iterator[Block]:
        pending, start = iter(self._answers), 0
        while rows := list(islice(pending, self._size)):
            yield Block(start, rows)
            start += len(rows)

    def _read_again(self) -> Iterator[Block]:
        for block, expected in zip_longest(self._read(), self.fingerprints):
            if block is None or block.fingerprint() != expected:
                raise HalluspanError("the input changed during the run; run the command again")
            yield block


def _joined(number: int, row: Row, record: Record, new: dict[str, Any]) -> dict[str, Any]:
    """An input column that shares a name with a result, such as gold labels, is kept as `input_NAME`."""
    kept = {
        f"input_{key}" if key in new else name: value
        for name, value in row.values.items()
        if (key := column_key(name)) != "id"
    }
    return {"id": row.get("id") if record.id else number, **kept, **new}
