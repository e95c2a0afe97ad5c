"""A small client for a chat model that the user names. There is no default endpoint.

It posts with httpx, not huggingface_hub's InferenceClient, which sends the saved Hub token to any URL
that is given no key. The Hub's providers speak the same protocol, behind one router.
"""

import os
import random
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

import httpx

from halluspan.errors import HalluspanError, first_line
from halluspan.retrying import retry_after

KEY_VARIABLE = "HALLUSPAN_API_KEY"
ROUTER = "https://router.huggingface.co/v1"
TIMEOUT, RETRIES = 120.0, 5
# Seconds between tries: the first pause, which then doubles, and the longest that a server may ask for.
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 300.0

Message = Mapping[str, str]


class Chat:
    """A `model` behind an OpenAI-compatible `endpoint`, or a Hub `provider`. Threads may share one."""

    def __init__(
        self,
        model: str,
        *,
        endpoint: str | None = None,
        provider: str | None = None,
        timeout: float = TIMEOUT,
        retries: int = RETRIES,
    ) -> None:
        if bool(endpoint) == bool(provider):
            raise HalluspanError(
                "name either an endpoint (--endpoint URL) or a Hub provider (--provider NAME)"
            )
        if not 0 < timeout <= 86_400 or retries < 0:
            raise HalluspanError("the time-out must be above 0 and at most a day, and retries at least 0")
        self.model, self._retries = model, retries
        self._served_as = model if provider in (None, "", "auto") else f"{model}:{provider}"
        self._url = _completions_url(endpoint or ROUTER)
        # A URL's user part and query may hold secrets.
        self._name = str(self._url.copy_with(userinfo=b"", query=None))
        self._key_hint = "run `hf auth login`, or set HF_TOKEN" if provider else f"set {KEY_VARIABLE}"
        self._key = (_hub_token() if provider else os.environ.get(KEY_VARIABLE, "")).strip()
        if (provider and not self._key) or not (self._key.isascii() and self._key.isprintable()):
            raise HalluspanError(f"no usable key for {self._name}; {self._key_hint}")
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=timeout,
            limits=httpx.Limits(max_connections=None),
            # Text for a server on this machine must not travel to a proxy.
            trust_env=self._url.host not in ("localhost", "127.0.0.1", "::1"),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def complete(
        self, messages: Sequence[Message], *, max_tokens: int | None = None, temperature: float | None = None
    ) -> str:
        """The model's reply, empty if it wrote none. A setting left at None is the server's to choose."""
        settings = {"max_tokens": max_tokens, "temperature": temperature}
        body = {"model": self._served_as, "messages": list(messages)}
        response = self._post(body | {name: value for name, value in settings.items() if value is not None})
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            content = response.json()["choices"][0]["message"].get("content") or ""
            if isinstance(content, str):
                return content
        raise HalluspanError(f"{self._name} did not answer with a chat completion; check the URL")

    def _post(self, body: Mapping[str, Any]) -> httpx.Response:
        for attempt in range(self._retries + 1):
            asked = 0
            try:
                response = self._client.post(self._url, json=body)
            except httpx.RequestError as error:
                problem = "timed out" if isinstance(error, httpx.TimeoutException) else first_line(error)
            else:
                if response.is_success:
                    return response
                problem = self._describe(response)
                if response.status_code not in (408, 429) and not response.is_server_error:
                    raise HalluspanError(f"{self._name}: {problem}")
                asked = retry_after(response.headers)
            if asked > LONGEST_PAUSE:
                raise HalluspanError(f"{self._name}: {problem}; it asks for a pause of {asked} s")
            if attempt < self._retries:
                # Jitter keeps concurrent requests from coming back all at once.
                time.sleep(max(asked, FIRST_PAUSE * 2 ** min(attempt, 6) * random.uniform(0.5, 1)))
        raise HalluspanError(f"{self._name}: {problem} (tries: {self._retries + 1})")

    def _describe(self, response: httpx.Response) -> str:
        advice = {
            401: f"the key is missing or was refused; {self._key_hint}",
            402: "the account is out of credit",
            403: f"the key may not use {self.model}",
            404: f"no such URL, or no model named {self._served_as}",
        }
        said = response.text.replace(self._key, "***") if self._key else response.text
        gist = "".join(filter(str.isprintable, " ".join(said[:200].split())))
        return (
            f"HTTP {response.status_code}, {advice.get(response.status_code, gist or response.reason_phrase)}"
        )


def add_chat_arguments(parser: ArgumentParser) -> None:
    """The options that say where a chat model is. The model's own name is the command's to ask for."""
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--endpoint", metavar="URL", help=f"an OpenAI-compatible server; key: ${KEY_VARIABLE}")
    where.add_argument(
        "--provider", metavar="NAME", help="a Hub inference provider, or auto; key: your Hub token"
    )
    parser.add_argument(
        "--timeout", type=float, default=TIMEOUT, metavar="SECONDS", help="default: %(default)s"
    )
    parser.add_argument("--retries", type=int, default=RETRIES, metavar="N", help="default: %(default)s")


def open_chat(model: str, args: Namespace) -> Chat:
    return Chat(
        model, endpoint=args.endpoint, provider=args.provider, timeout=args.timeout, retries=args.retries
    )


def _hub_token() -> str:
    from huggingface_hub import get_token

    return get_token() or ""


def _completions_url(endpoint: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(endpoint)
        if url.scheme in ("http", "https") and url.host:
            base = url.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
            return url.copy_with(path=f"{base}/chat/completions")
    raise HalluspanError("the endpoint must be a URL such as http://localhost:8000/v1")
