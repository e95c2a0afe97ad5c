"""`halluspan study import`: returned Word files in, a corpus out."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from halluspan.errors import HalluspanError, located
from halluspan.rewriting.corpus import Entry, read_corpus, write_corpus
from halluspan.rewriting.docx import read_docx
from halluspan.rewriting.rewrite import Rewrite

from .handout import make_handout
from .plan import PLAN_FILE, Participant, Plan, read_plan
from .recovery import recover

# A file saved in one of the other formats is someone's work too, so it is reported rather than passed over.
DOCUMENTS = {".docx", ".docm", ".dotx", ".doc", ".wps", ".odt", ".rtf", ".pages", ".pdf"}


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", type=Path, nargs="+", metavar="FILE", help="returned .docx files, or folders of them")
    add("--study", type=Path, metavar="DIR", required=True, help="the folder that `study prepare` wrote")
    add("--out", type=Path, metavar="FILE", required=True, help="the corpus, .json or .jsonl")
    add("--keep-unedited", action="store_true", help="take a file with no edit at all as a finished one")
    add("--overwrite", action="store_true", help="replace --out even if it holds other entries")


def run(args: Namespace) -> None:
    plan = read_plan(args.study)
    if (
        args.out.suffix.lower() not in (".json", ".jsonl")
        or args.out.resolve() == (args.study / PLAN_FILE).resolve()
    ):
        raise HalluspanError(f"{args.out}: name a new .json or .jsonl file for the corpus")
    copies, faults = _read_files(_documents(args.files), plan)
    entries: list[Entry] = []
    for uid in sorted(copies):
        try:
            entries += _one_copy(uid, copies[uid], args.keep_unedited)
        except HalluspanError as error:
            faults.append(str(error))
    for fault in faults:
        _tell(fault)
    if not entries:
        raise HalluspanError("no rewrite could be imported, so nothing was written")
    if not args.overwrite:
        _check_nothing_lost(args.out, entries)
    write_corpus(args.out, entries)
    print(_summary(args.out, entries, plan))
    if faults:
        raise HalluspanError(f"the corpus lacks what is named above ({len(faults)} in all)")


def _tell(line: str) -> None:
    print(*line.splitlines(), file=sys.stderr)


def _documents(paths: Sequence[Path]) -> Iterator[Path]:
    seen = set()
    for path in paths:
        inside = (file for file in sorted(path.rglob("*")) if file.suffix.lower() in DOCUMENTS)
        for file in inside if path.is_dir() else [path]:
            # Word's lock files and macOS's resource forks carry a document's ending.
            if not file.name.startswith(("~$", "._")) and file.resolve() not in seen:
                seen.add(file.resolve())
                yield file


def _read_files(paths: Iterator[Path], plan: Plan) -> tuple[dict[int, dict[Path, list[Entry]]], list[str]]:
    """Each participant's files with their entries, and a line for each file or answer that gave none."""
    copies: dict[int, dict[Path, list[Entry]]] = {}
    faults = []
    for path in paths:
        try:
            returned = read_docx(path)
            with located(path):
                owner = _owner(path, returned, plan)
                found = recover(owner.uid, make_handout(plan, owner), returned)
        except HalluspanError as error:
            faults.append(str(error))
            continue
        if found.entries:
            copies.setdefault(owner.uid, {})[path] = found.entries
        faults += [f"{path}: {fault}" for fault in found.faults]
        for note in found.notes:
            _tell(f"{path}: note: {note}")
    return copies, faults


def _owner(path: Path, returned: Rewrite, plan: Plan) -> Participant:
    """By the code in the text. The file's name counts only where the text has none, or several."""
    inside = [one for one in plan.participants if one.code in returned.original]
    owners = (
        inside if len(inside) == 1 else [one for one in inside or plan.participants if one.code in path.name]
    )
    if len(owners) != 1:
        cause = "it holds the codes of several participants" if inside else "it holds no code of this study"
        raise HalluspanError(f"{cause}; if you know whose it is, give it the name that it was sent under")
    return owners[0]


def _edited(entry: Entry) -> bool:
    return bool(entry.rewrite.deletions or entry.rewrite.insertions)


def _one_copy(uid: int, copies: dict[Path, list[Entry]], keep_unedited: bool) -> list[Entry]:
    """A file with no edit is most likely the one that was sent out, and would vote every answer right."""
    edited = {path: entries for path, entries in copies.items() if any(map(_edited, entries))}
    (path, entries), *others = (edited or copies).items()
    if not edited and not keep_unedited:
        raise HalluspanError(
            f"{path}: no answer was edited; if the participant found no error, use --keep-unedited"
        )
    if any(other != entries for _, other in others):
        names = " and ".join(map(str, edited or copies))
        raise HalluspanError(
            f"{names}: different versions of participant {uid}'s file; keep only the right one"
        )
    for spare in copies:
        if spare != path:
            _tell(f"{spare}: note: a spare copy; participant {uid} is taken from {path}")
    return entries


def _check_nothing_lost(path: Path, entries: Sequence[Entry]) -> None:
    """Importing again as more files arrive is fine; dropping or changing an entry takes --overwrite."""
    if not path.exists():
        return
    new = {(entry.qid, entry.uid): entry for entry in entries}
    try:
        old, refused = read_corpus(path)
    except HalluspanError as error:
        old, refused = [], [str(error)]
    if refused or any(new.get((entry.qid, entry.uid)) != entry for entry in old):
        raise HalluspanError(
            f"{path} holds something that these files do not give; name a new file or use --overwrite"
        )


def _summary(path: Path, entries: Sequence[Entry], plan: Plan) -> str:
    present = {entry.uid for entry in entries}
    unedited = sum(not _edited(entry) for entry in entries)
    summary = (
        f"Wrote {path}. Rewrites: {len(entries):,}, of which unedited: {unedited:,}; "
        f"participants: {len(present):,} of {len(plan.participants):,}."
    )
    missing = [str(one.uid) for one in plan.participants if one.uid not in present]
    return f"{summary}\nStill missing: participant {', '.join(missing)}." if missing else summary
