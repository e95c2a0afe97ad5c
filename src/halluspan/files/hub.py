"""Rows from a Hub dataset or a dataset folder, read with `datasets`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from halluspan.errors import HalluspanError
from halluspan.files.tables import Row
from halluspan.layout import names_repo

HUB_PREFIX = "hf://datasets/"


def names_dataset(name: str) -> bool:
    """Whether a name that may also be a file's is a dataset's. In doubt it is a path, and is not sent."""
    path = Path(name)
    if path.is_dir() or name.startswith(HUB_PREFIX):
        return True
    return names_repo(name) and not path.parent.exists() and not re.match(r"\.[^\W\d]", path.suffix)


class DatasetRows:
    """One split, opened once and read any number of times. By default it is `test`, or the only one.

    `in_place` reads a folder's own files, not a copy in the cache, which can outlive a change to them.
    """

    def __init__(self, name: str, config: str | None, split: str | None, *, in_place: bool = False) -> None:
        from datasets import load_dataset

        self._name = name = name.removeprefix(HUB_PREFIX)
        if not names_repo(name):
            raise HalluspanError(f"no dataset {name}; `halluspan build` makes one")
        self._streaming = in_place and Path(name).is_dir()
        with self._loading():
            rows = load_dataset(name, config, split=split, streaming=self._streaming)
        if split is None:
            split = next(iter(rows)) if len(rows) == 1 else "test"
            if split not in rows:
                raise HalluspanError(f"{name} has the splits {', '.join(rows)}; name one with --split")
            rows = rows[split]
        self._rows, self._split = rows, split

    def __iter__(self) -> Iterator[Row]:
        with self._loading():
            # Arrow reads ahead to the end of a shard, so make each a row group rather than a file.
            rows = self._rows.reshard() if self._streaming else self._rows.to_iterable_dataset()
            # Pictures and sound stay as they are stored: decoded, they have no form in JSON.
            for number, values in enumerate(rows.decode(False) if rows.features else rows, 1):
                yield Row(f"{self._name} {self._split}, row {number}", values)

    @contextmanager
    def _loading(self) -> Iterator[None]:
        try:
            yield
        # `datasets` passes on the errors of every parser and client beneath it, which share no class.
        except Exception as error:
            # Where it lists the configs to choose from, that is the second line.
            gist = " ".join(str(error).strip().splitlines()[:2])
            raise HalluspanError(f"cannot load {self._name}: {gist or type(error).__name__}") from None
