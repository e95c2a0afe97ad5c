"""How long a server asks a client to wait."""

import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from math import ceil


def retry_after(headers: Mapping[str, str], default: int = 0) -> int:
    """Whole seconds, from a `Retry-After` header that holds seconds or a date."""
    header = headers.get("Retry-After", "")
    for seconds in (float, lambda text: parsedate_to_datetime(text).timestamp() - time.time()):
        with suppress(ValueError, OverflowError):
            return max(0, ceil(seconds(header)))
    return default
