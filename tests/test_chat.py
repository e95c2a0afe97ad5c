import threading
import time
from email.utils import formatdate

import pytest
from chat_server import serve_chat

from halluspan import chat
from halluspan.chat import Chat
from halluspan.errors import HalluspanError

HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    slept = []
    monkeypatch.setattr(chat.time, "sleep", slept.append)
    monkeypatch.setenv("HF_TOKEN", "hf_made_up")
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-for-another-service")
    monkeypatch.delenv(chat.KEY_VARIABLE, raising=False)
    return slept


def ask(**where):
    with Chat("tiny", **where) as client:
        return client.complete(HELLO)


def test_there_is_no_default_endpoint():
    with pytest.raises(HalluspanError, match="name either"):
        Chat("tiny")


@pytest.mark.parametrize("endpoint", ["localhost:8000", "tiny", "http://", "http://localhost:port"])
def test_an_endpoint_must_be_a_url(endpoint):
    with pytest.raises(HalluspanError, match="must be a URL"):
        Chat("tiny", endpoint=endpoint)


def test_an_endpoint_gets_its_own_key_and_no_other(monkeypatch):
    with serve_chat(lambda *_: "Hi") as server:
        assert ask(endpoint=server.url) == "Hi"
        monkeypatch.setenv(chat.KEY_VARIABLE, "own-key\n")
        ask(endpoint=server.url)
    assert [request.headers["Authorization"] for request in server.requests] == [None, "Bearer own-key"]
    assert server.requests[0].body == {"model": "tiny", "messages": HELLO}


@pytest.mark.parametrize(("provider", "model"), [("auto", "tiny"), ("together", "tiny:together")])
def test_a_provider_is_reached_through_the_router_with_the_hub_token(monkeypatch, provider, model):
    monkeypatch.setenv(chat.KEY_VARIABLE, "own-key")
    with serve_chat(lambda *_: "Hi") as server:
        monkeypatch.setattr(chat, "ROUTER", server.url)
        ask(provider=provider)
    [request] = server.requests
    assert (request.headers["Authorization"], request.body["model"]) == ("Bearer hf_made_up", model)


@pytest.mark.parametrize(
    ("given", "path"),
    [
        ("", "/v1/chat/completions"),
        ("/v1/", "/v1/chat/completions"),
        ("/v1/chat/completions", "/v1/chat/completions"),
        ("/beta/openai?version=2", "/beta/openai/chat/completions?version=2"),
    ],
)
def test_forms_of_the_url(given, path):
    with serve_chat(lambda *_: "Hi") as server:
        ask(endpoint=server.url.removesuffix("/v1") + given)
    assert server.requests[0].path == path


def test_a_local_endpoint_skips_the_proxy(monkeypatch):
    with serve_chat(lambda *_: "proxy") as proxy, serve_chat(lambda *_: "direct") as server:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert ask(endpoint=server.url) == "direct"


def test_passing_failures_are_retried_after_growing_or_requested_pauses(pauses):
    date = formatdate(time.time() + 200, usegmt=True)
    replies = [None, (503, {}, ""), (429, {"Retry-After": "40"}, ""), (429, {"Retry-After": date}, ""), "Hi"]
    with serve_chat(lambda number, _: replies[number]) as server:
        assert ask(endpoint=server.url) == "Hi"
    assert 0.5 <= pauses[0] <= 1 <= pauses[1] <= 2
    assert pauses[2] == 40
    assert 100 < pauses[3] <= 200


def test_retries_end():
    with serve_chat(lambda *_: (500, {}, "out of\nmemory")) as server, pytest.raises(HalluspanError) as error:
        ask(endpoint=server.url, retries=2)
    assert "HTTP 500, out of memory (tries: 3)" in str(error.value)
    assert len(server.requests) == 3


def test_a_silent_server_times_out():
    done = threading.Event()
    with serve_chat(lambda *_: done.wait(30) and None) as server:
        with pytest.raises(HalluspanError, match="timed out"):
            ask(endpoint=server.url, timeout=0.05, retries=1)
        done.set()


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((401, {}, ""), "set HALLUSPAN_API_KEY"),
        ((402, {}, ""), "out of credit"),
        ((404, {}, ""), "no model named tiny"),
        ((400, {}, "bad request from own-key"), "bad request from ***"),
        ((307, {"Location": "/elsewhere"}, ""), "HTTP 307"),
        ((429, {"Retry-After": "86400"}, ""), "a pause of 86400 s"),
        ((200, {}, "<html>"), "did not answer with a chat completion"),
        ((200, {}, '{"choices": []}'), "did not answer with a chat completion"),
    ],
)
def test_lasting_failures_give_one_line_at_once_and_no_secret(monkeypatch, reply, message):
    monkeypatch.setenv(chat.KEY_VARIABLE, "own-key")
    with serve_chat(lambda *_: reply) as server, pytest.raises(HalluspanError) as error:
        ask(endpoint=f"{server.url}?key=own-key")
    assert message in str(error.value)
    assert "own-key" not in str(error.value)
    assert len(server.requests) == 1
