"""The processes that torchrun started, or this one alone. Only the former need torch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

from halluspan.errors import HalluspanError, first_line

# A process that dies closes its sockets, which ends a wait at once. This bounds a wait for a silent one.
PATIENCE = timedelta(hours=2)

T = TypeVar("T")


@dataclass(frozen=True)
class Ranks:
    rank: int = 0
    size: int = 1
    device: str | None = None

    def share(self, value: T) -> list[T]:
        """Every process's value, in order of rank."""
        values = [value] * self.size
        if self.size > 1:
            with _talking() as distributed:
                distributed.all_gather_object(values, value)
        return values

    def collect(self, value: T) -> list[T]:
        """Like `share`, but only the first process receives anything."""
        values = [value] * self.size if self.rank == 0 else []
        if self.size > 1:
            with _talking() as distributed:
                distributed.gather_object(value, values or None, dst=0)
        return values


@contextmanager
def join_ranks() -> Iterator[Ranks]:
    if "LOCAL_RANK" not in os.environ or os.environ.get("WORLD_SIZE", "1") == "1":
        yield Ranks()
        return
    # transformers imports this module. Imported after the group is made, it keeps the group alive for good,
    # and the group's threads may then abort the process as it exits.
    import torch.distributed.nn

    device = None
    if torch.cuda.is_available():
        device = f"cuda:{int(os.environ['LOCAL_RANK']) % torch.cuda.device_count()}"
        torch.cuda.set_device(device)
    with _talking() as distributed:
        # Only text travels, so Gloo serves GPUs too.
        distributed.init_process_group("gloo", timeout=PATIENCE)
    try:
        yield Ranks(distributed.get_rank(), distributed.get_world_size(), device)
    finally:
        distributed.destroy_process_group()


@contextmanager
def _talking() -> Iterator[Any]:
    from torch import distributed

    try:
        yield distributed
    except (RuntimeError, ValueError) as error:
        raise HalluspanError(f"another process stopped or cannot be reached: {first_line(error)}") from None
