"""The one wording for input that is past a limit."""

from halluspan.errors import HalluspanError


def check_size(size: int, limit: int, unit: str, advice: str = "") -> None:
    if size > limit:
        raise HalluspanError(f"too large: the limit is {limit:,} {unit}{advice and '; '}{advice}")
