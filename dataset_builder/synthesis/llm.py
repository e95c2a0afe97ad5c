"""Asking a chat model for examples until there are enough.

Every reply goes into a log as it arrives, and the output is derived from the log. So a killed run loses
only the requests in flight, and the same command goes on from there.
"""

import json
import random
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue

from filelock import FileLock, Timeout
from tqdm import tqdm

from halluspan.chat import Chat
from halluspan.errors import HalluspanError
from halluspan.files.atomic import json_line, write_jsonl

from .prompt import messages, read_reply
from .rows import FORMAT, Collection, Rejected

# A rejected reply costs one unit of patience and a kept one earns some back. At 0, a language is given up.
PATIENCE, PATIENCE_PER_ROW = 20, 4


@dataclass(frozen=True)
class Plan:
    languages: Sequence[str]
    count: int
    workers: int
    seed: int
    max_tokens: int | None
    temperature: float | None


class Log:
    """The replies so far, on disk and judged. `asked` and `kept` count them by language."""

    def __init__(self, path: Path) -> None:
        self.path, self.collection = path, Collection()
        self.asked: Counter[str] = Counter()
        self.kept: Counter[str] = Counter()
        content = path.read_bytes() if path.exists() else b""
        *lines, torn = content.split(b"\n")
        for number, line in enumerate(lines, 1):
            try:
                entry = json.loads(line)
                if entry["format"] > FORMAT:
                    raise HalluspanError(f"{path} was written by a newer halluspan; upgrade to go on")
                self._judge(entry["lang"], entry["model"], entry["reply"])
            except (json.JSONDecodeError, UnicodeError, LookupError, TypeError, AttributeError):
                raise HalluspanError(f"{path}, line {number}: damaged; delete that line") from None
        # A kill can leave half a line.
        if torn:
            if not (torn.startswith(b'{"format"') or b'{"format"'.startswith(torn)):
                raise HalluspanError(f"{path} is not a log of replies; name another output")
            with path.open("r+b") as file:
                file.truncate(len(content) - len(torn))

    def add(self, lang: str, model: str, reply: str) -> bool:
        """Record a reply, and say whether it was kept."""
        reason = self._judge(lang, model, reply)
        entry = {"format": FORMAT, "lang": lang, "model": model, "rejected": reason, "reply": reply}
        with self.path.open("a", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
            file.write(json_line(entry))
        return reason is None

    def _judge(self, lang: str, model: str, reply: str) -> str | None:
        self.asked[lang] += 1
        try:
            self.collection.add(read_reply(reply, lang, model))
        except Rejected as reason:
            self.collection.rejected[str(reason)] += 1
            return str(reason)
        self.kept[lang] += 1
        return None


def generate(chat: Chat, plan: Plan, out: Path, *, overwrite: bool) -> None:
    with _locked_log(out) as log:
        if out.exists() and not overwrite and not _derives_from(out, log):
            raise HalluspanError(
                f"{out} holds rows that are not in {log.path.name}; name another output, or pass --overwrite"
            )
        missing = sum(max(0, plan.count - log.kept[lang]) for lang in plan.languages)
        try:
            with tqdm(total=missing, unit="row", disable=None) as bar:
                for lang in plan.languages:
                    for _ in _fill(chat, plan, lang, log):
                        bar.update()
        finally:
            if log.collection.examples:
                write_jsonl(out, log.collection.rows())
                print(log.collection.summary(out))
    if short := [
        f"{lang} ({log.kept[lang]} of {plan.count})" for lang in plan.languages if log.kept[lang] < plan.count
    ]:
        raise HalluspanError(
            f"gave up on {', '.join(short)}: too many replies were unusable ({log.collection.reasons()}). "
            f"Read them in {log.path}; try a stronger model or more --max-tokens"
        )


@contextmanager
def _locked_log(out: Path) -> Iterator[Log]:
    out.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out.with_name(f".{out.name}.lock"), blocking=False):
            yield Log(out.with_name(f"{out.name}.log"))
    except Timeout:
        raise HalluspanError(f"another run is writing {out}") from None


def _derives_from(out: Path, log: Log) -> bool:
    """Whether the output is as an earlier run left it, and not a user's file or edit."""
    written = "".join(map(json_line, log.collection.rows())).encode(errors="backslashreplace")
    return written.startswith(out.read_bytes().replace(b"\r\n", b"\n"))


def _fill(chat: Chat, plan: Plan, lang: str, log: Log) -> Iterator[None]:
    """Ask until the language has its rows or patience runs out. Yields once for each row kept."""
    results: SimpleQueue[str | Exception] = SimpleQueue()

    def ask(number: int) -> None:
        try:
            request = messages(lang, random.Random(f"{plan.seed} {lang} {number}"))
            results.put(chat.complete(request, max_tokens=plan.max_tokens, temperature=plan.temperature))
        except Exception as error:
            results.put(error)

    number, flying, patience = log.asked[lang], 0, PATIENCE
    failure = None
    while True:
        # Never more in flight than could be used: each request may cost money.
        while failure is None and flying < min(plan.workers, plan.count - log.kept[lang], patience):
            # Daemon threads, unlike an executor's, do not hold up Ctrl-C until they time out.
            threading.Thread(target=ask, args=(number,), daemon=True).start()
            number, flying = number + 1, flying + 1
        if not flying:
            break
        result = results.get()
        flying -= 1
        if isinstance(result, Exception):
            failure = failure or result
        elif log.add(lang, chat.model, result):
            patience = min(patience + PATIENCE_PER_ROW, 5 * PATIENCE + plan.workers)
            yield
        else:
            patience -= 1
    if failure:
        raise failure
