"""Run a detector on the answers that the arguments name: one for the terminal, or many for a file."""

import os
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import halluspan
from halluspan.commands.answers import Answers
from halluspan.commands.blocks import REMOTE_ROWS, ROWS, Block, Blocks
from halluspan.commands.fingerprints import fingerprint, model_fingerprint
from halluspan.commands.ranks import join_ranks
from halluspan.errors import HalluspanError, located
from halluspan.records import Record

if TYPE_CHECKING:
    from halluspan import Detector


class Result(Protocol):
    def to_dict(self) -> dict[str, Any]: ...


R = TypeVar("R", bound=Result)
Work = Callable[["Detector", Sequence[Record]], Iterable[R]]


def run_detector(
    args: Namespace, work: Work[R], show: Callable[[R], None], settings: object, *, remote: bool = False
) -> None:
    """`settings` is all that decides what `work` returns, bar the shared arguments.

    `remote` says that `work` calls a server, so that progress is worth saving more often.
    """
    if args.out is None:
        record = Answers(args).only()
        show(next(iter(work(halluspan.Detector.from_pretrained(args.model), [record]))))
    else:
        _write(args, work, settings, REMOTE_ROWS if remote or args.wikipedia is not None else ROWS)


def _write(args: Namespace, work: Work[R], settings: object, size: int) -> None:
    """In each round every process works on one block, and the first appends them all in order."""
    from tqdm import tqdm

    from halluspan.commands.resuming import open_output

    # Joined first: from then on, a process that fails for any reason ends the others' wait.
    with join_ranks() as ranks:
        answers = Answers(args)
        blocks = Blocks(answers, size)
        with open_output(args.out) if ranks.rank == 0 else nullcontext() as output:
            detector = halluspan.Detector.from_pretrained(args.model, device=ranks.device)
            grounded = blocks.has_evidence or args.wikipedia is not None
            key = fingerprint(
                halluspan.__version__,
                settings,
                model_fingerprint(detector.origin),
                detector.network.precision,
                # Rows that went without the second reading must not be mixed with rows that had it.
                grounded and detector.reader is not None,
                blocks.fingerprints,
                answers.shared_evidence,
                args.wikipedia,
                args.wikipedia is not None and os.environ.get("HALLUSPAN_WIKIPEDIA_API"),
            )
            if len(set(ranks.share(key))) > 1:
                raise HalluspanError("the processes differ in their input, model, arguments or version")
            done = ranks.share(output.resume(key, size, blocks.count) if output else 0)[0]

            def results(block: Block) -> Iterator[dict[str, Any]]:
                records = []
                for row, record in block.rows:
                    with located(row.where):
                        records.append(answers.looked_up(record))
                return (result.to_dict() for result in work(detector, records))

            with tqdm(
                total=blocks.count, initial=done, unit="answer", disable=None if output else True
            ) as bar:
                for block in blocks.dealt(done, ranks.rank, ranks.size):
                    lines = b"".join(ranks.collect(block.lines(results(block)) if block else b""))
                    if output:
                        output.append(lines)
                        bar.update(lines.count(b"\n"))
            if output:
                output.finish()
                print(f"Wrote {blocks.count:,} rows to {args.out}")
