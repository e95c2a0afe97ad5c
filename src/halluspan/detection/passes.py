"""From records to scores: a first pass over every answer, and a second reading of the doubtful ones."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, tee

from halluspan.detection.decoding import Scored
from halluspan.detection.network import Network
from halluspan.detection.reading import second_logits
from halluspan.detection.settings import Reader, Settings
from halluspan.errors import HalluspanError
from halluspan.records import Record

# Rows are worked on this many at a time, and fewer if they are long, which keeps memory flat.
ROWS_PER_CHUNK, CHARS_PER_CHUNK = 512, 5_000_000


def score(
    records: Iterable[Record], network: Network, reader: Callable[[], Network | None], settings: Settings
) -> Iterator[Scored]:
    """`reader` is called only when an answer needs it."""
    for chunk in _chunks(records):
        scored = _first_pass(chunk, network)
        doubtful = [n for n, one in enumerate(scored) if one.doubtful(settings)]
        if doubtful and settings.reader and (second := reader()):
            asked = [(chunk[n].question, chunk[n].answer, scored[n].encoded) for n in doubtful]
            for n, logits in zip(doubtful, second_logits(second, settings.reader, asked), strict=True):
                scored[n] = replace(scored[n], second=logits)
        yield from scored


def try_reader(
    reader: Reader | None, opener: Callable[[str, str | None, int | None], Network]
) -> Network | None:
    """Where only the detector itself was copied to a machine, its first pass is calibrated to stand alone."""
    try:
        return opener(reader.model, reader.revision, reader.layers) if reader else None
    except HalluspanError as error:
        warnings.warn(
            f"Going on without the second reading, so more errors will be missed: {error}", stacklevel=2
        )
        return None


def _chunks(records: Iterable[Record]) -> Iterator[list[Record]]:
    chunk, size = [], 0
    for record in records:
        chunk.append(record)
        # An answer's character costs far more memory than the evidence's, of which few passages are kept.
        size += 10 * len(record.answer) + len(record.question) + sum(map(len, record.evidence))
        if len(chunk) == ROWS_PER_CHUNK or size > CHARS_PER_CHUNK:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _first_pass(records: Sequence[Record], network: Network) -> list[Scored]:
    # Lazy, so that a runtime can work on one answer while the next is encoded.
    to_run, encodings = tee(network.encoder.encode(one.question, one.answer, one.evidence) for one in records)
    lean = network.encoder.settings.lean
    found = network.run((window for encoded in to_run for window in encoded.windows), "logits")
    logits = (both[:, 1].astype(float) - both[:, 0] - lean for both in found)
    return [
        Scored(record.answer, encoded, list(islice(logits, len(encoded.windows))))
        for record, encoded in zip(records, encodings, strict=True)
    ]
