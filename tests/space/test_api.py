import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError
from markdown_it import MarkdownIt

from halluspan.sample import read_sample
from halluspan.space.app import build_app, default_host
from halluspan.space.limits import REQUEST_BYTES, TEXT_LIMITS, WAITING_REQUESTS

ITEMS = read_sample()


def connect(url):
    return Client(url, verbose=False, analytics_enabled=False)


@pytest.fixture(scope="module")
def client(space_url):
    return connect(space_url)


def test_only_detect_and_rewrite_are_offered(client):
    assert set(client.view_api(return_format="dict")["named_endpoints"]) == {"/detect", "/rewrite"}


def test_rewrite_is_the_detectors_own(client, content):
    item = ITEMS[0]
    expected = content.detector.rewrite(item.question, item.answer, [item.evidence]).to_dict()
    assert client.predict(item.question, item.answer, [item.evidence], api_name="/rewrite") == expected


def test_without_evidence_there_is_no_risk_and_no_correction(client):
    asked = {"question": ITEMS[0].question, "answer": ITEMS[0].answer}
    found = client.predict(**asked, api_name="/detect")
    assert found["risk"] is None and "No evidence was read" in found["verdict"]
    assert client.predict(**asked, api_name="/rewrite")["revised"] == asked["answer"]


def documented(language, space_url):
    page = (Path(__file__).parents[2] / "docs" / "space.md").read_text(encoding="utf-8")
    blocks = [token.content for token in MarkdownIt().parse(page) if token.info == language]
    return blocks[-1].replace("http://127.0.0.1:7860/", space_url)


def test_the_documented_client_calls(space_url):
    variables = {}
    exec(documented("python", space_url), variables)
    assert variables["rewrite"]["original"] == variables["asked"]["answer"]


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not on PATH")
def test_the_documented_curl_calls(space_url):
    reply = subprocess.check_output(["sh", "-ec", documented("sh", space_url)], text=True)
    (found,) = json.loads(reply.rpartition("data: ")[2])
    assert 0 <= found["risk"] <= 1


@pytest.mark.slow
def test_twenty_visitors_at_once_get_their_own_results(space_url, content):
    items = ITEMS[:20]
    expected = [content.detector.detect(item.question, item.answer, item.evidence) for item in items]
    with ThreadPoolExecutor(len(items)) as pool:
        visitors = list(pool.map(connect, [space_url] * len(items)))
    jobs = [
        visitor.submit(item.question, item.answer, item.evidence, api_name="/detect")
        for visitor, item in zip(visitors, items, strict=True)
    ]
    assert [job.result(120) for job in jobs] == [
        {**one.to_dict(), "verdict": one.verdict} for one in expected
    ]


@pytest.mark.parametrize("endpoint", ["/detect", "/rewrite"])
@pytest.mark.parametrize("name", ["question", "answer", "evidence"])
def test_long_text_is_refused(client, endpoint, name):
    asked = {"question": "Who?", "answer": "She.", name: "x" * (TEXT_LIMITS[name] + 1)}
    with pytest.raises(AppError, match=f"the {name} has .* the limit here is"):
        client.predict(**asked, api_name=endpoint)


@pytest.mark.parametrize(
    ("answer", "evidence", "message"),
    [(" ", None, "answer is empty"), (["a"], None, "must be text"), ("a", [1], "list of texts")],
)
def test_bad_input_gets_one_line(client, answer, evidence, message):
    with pytest.raises(AppError, match=message):
        client.predict("Who?", answer, evidence, api_name="/detect")


def test_the_server_bounds_requests_uploads_and_its_queue(space_url):
    api = f"{space_url}gradio_api"
    assert httpx.post(f"{api}/call/detect", json={"data": ["", "x" * REQUEST_BYTES, ""]}).status_code == 413
    assert httpx.post(f"{api}/upload", files={"files": ("a.txt", b"text")}).status_code == 413
    assert httpx.post(f"{api}/run/detect", json={"data": ["", "a", ""]}).status_code == 404
    assert httpx.get(f"{space_url}config").json()["analytics_enabled"] is False


def test_the_queue_is_bounded(content):
    assert build_app(content)._queue.max_size == WAITING_REQUESTS


def test_loopback_unless_on_spaces(space_url, monkeypatch):
    assert space_url.startswith("http://127.0.0.1:")
    monkeypatch.delenv("GRADIO_SERVER_NAME", raising=False)
    monkeypatch.setenv("SPACE_ID", "name/space")
    assert default_host() == "0.0.0.0"
