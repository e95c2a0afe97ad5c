"""The one error that a user is meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager


class HalluspanError(ValueError):
    """Bad input or a missing resource. The message is one line that says what to do."""


@contextmanager
def located(where: object) -> Iterator[None]:
    """Put `where` (a file, a row) in front of any HalluspanError raised inside."""
    try:
        yield
    except HalluspanError as error:
        raise HalluspanError(f"{where}: {error}") from None


def first_line(error: BaseException) -> str:
    """The gist of a library's error, to quote in one of ours."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
