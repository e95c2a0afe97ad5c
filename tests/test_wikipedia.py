import html
import json
import random
import re
import tarfile
import threading
from contextlib import ExitStack
from urllib.parse import unquote

import pytest
from wikipedia_server import serve_wikipedia

from halluspan import HalluspanError, wikipedia
from halluspan.cli import main
from halluspan.wikipedia import language_of, look_up, searches

QUESTION = "When did the Ponte Vasco da Gama open?"
PAGES = {
    "Ponte Vasco da Gama": """<div><div class="hatnote">Not the explorer.</div>
        <table class="infobox"><tr><th>Length</th><td>12.3 km</td></tr></table>
        <p>The bridge opened in 1998.<sup class="reference">[a]</sup> It spans the Tagus.</p>
        <ol class="references"><li>Retrieved 2011.</li></ol><div class="navbox">Of 1966</div></div>""",
    "Ponte Vasco da Gama (disambiguation)": "<p>It may mean a bridge that is open, or a tower.</p>",
    "Vasco da Gama": "<p>A navigator who died in 1524.</p>",
    "洞庭湖": "<p>洞庭湖位于湖南省。</p>",
}


@pytest.fixture
def serve(monkeypatch):
    with ExitStack() as stack:

        def start(*trouble, pages=PAGES):
            server = stack.enter_context(serve_wikipedia(pages, *trouble))
            monkeypatch.setenv("HALLUSPAN_WIKIPEDIA_API", server.api)
            return server

        yield start


def test_a_question_finds_the_article_with_its_infobox_and_without_its_apparatus(serve, monkeypatch):
    monkeypatch.setenv("HALLUSPAN_WIKIPEDIA_CONTACT", "me@example.org")
    server = serve()
    first, second = look_up(QUESTION, "en")
    assert (first.title, second.title) == ("Ponte Vasco da Gama", "Vasco da Gama")
    assert first.url.endswith("/wiki/Ponte%20Vasco%20da%20Gama")
    assert first.text == "Length 12.3 km\nThe bridge opened in 1998. It spans the Tagus."
    for request in server.requests:
        assert re.fullmatch(r"halluspan/\S+ \(me@example.org\) httpx/\S+", request.headers["User-Agent"])


@pytest.mark.parametrize(
    ("question", "variant"), [("洞庭湖位于哪个省？", "zh-hans"), ("洞庭湖位於哪個省？", "zh-hant")]
)
def test_chinese_needs_no_spaces_and_comes_in_the_questions_script(serve, question, variant):
    server = serve()
    assert [page.title for page in look_up(question)] == ["洞庭湖"]
    assert (server.requests[-1].lang, server.requests[-1].params["variant"]) == ("zh", variant)


def test_no_result_is_an_empty_list(serve):
    serve()
    assert look_up("Xyzzy plugh?", "en") == []


def test_nothing_typed_acts_as_an_operator_or_makes_the_query_too_long():
    rng = random.Random(0)
    pieces = [
        *'-!"*?~\\/():| \n',
        "insource:",
        "prefix:",
        " AND ",
        " OR ",
        " NOT ",
        "Oslo",
        "é",
        "湖北",
        "7",
        "\ud800",
    ]
    for _ in range(300):
        question = "".join(rng.choices([*pieces, str(rng.random())], k=rng.choice((3, 30, 900))))
        for query in searches(question):
            assert len(query) <= 300
            assert all(
                word.isalnum() and word == word.lower() for word in query.replace(" OR ", " ").split(" ")
            )


@pytest.mark.parametrize(
    ("tag", "edition"), [("DE", "de"), ("pt-BR", "pt"), ("zh_Hans", "zh"), ("simple", "simple")]
)
def test_a_language_tag_names_its_edition(serve, tag, edition):
    server = serve()
    look_up("Xyzzy", tag)
    assert server.requests[0].lang == edition


@pytest.mark.parametrize("lang", ["en.other", "en/", "en@x", "en:1", "english", "e\nn", "ｅｎ", "{lang}"])
def test_anything_else_is_refused_before_a_request(serve, lang):
    server = serve()
    with pytest.raises(HalluspanError, match="not a language code"):
        look_up(QUESTION, lang)
    with pytest.raises(HalluspanError, match="needs a question"):
        look_up(" ?! ", "en")
    assert server.requests == []


def test_the_language_is_that_of_the_question():
    questions = {
        "en": "Who is Messi?",
        "sv": "När grundades Uppsala universitet?",
        "fa": "پایتخت ایران کجاست؟",
        "hi": "ताजमहल किसने बनवाया था?",
        "hu": "Mikor született Petőfi Sándor?",
    }
    assert [language_of(question) for question in questions.values()] == list(questions)


@pytest.mark.parametrize(("header", "pause"), [({"Retry-After": "7"}, 7), ({}, 5)])
def test_a_rate_limit_is_waited_out(serve, monkeypatch, header, pause):
    pauses = []
    monkeypatch.setattr(wikipedia.time, "sleep", pauses.append)
    serve(lambda number, _: (429, header, "") if number == 2 else None)
    assert look_up(QUESTION, "en")[0].title == "Ponte Vasco da Gama"
    assert pauses == [pause]


@pytest.mark.parametrize(
    ("reply", "message", "requests"),
    [
        ((429, {"Retry-After": "0"}, ""), "limiting requests", 3),
        ((429, {"Retry-After": "600"}, ""), "try again in 600 s", 1),
        ((403, {}, ""), "403 Forbidden", 1),
        ((200, {}, '{"error": {"code": "x", "info": "Search is too busy."}}'), "Search is too busy", 1),
        ((200, {}, "<html>Incubator</html>"), "check the language code", 1),
        ((200, {}, "[]"), "not that of a MediaWiki API", 1),
    ],
)
def test_a_failure_is_one_clear_error(serve, reply, message, requests):
    server = serve(lambda *_: reply)
    with pytest.raises(HalluspanError, match=message):
        look_up(QUESTION, "en")
    assert len(server.requests) == requests


def test_a_deleted_page_is_passed_over(serve):
    gone = (200, {}, '{"error": {"code": "missingtitle", "info": "No such page."}}')
    serve(lambda _, params: gone if params.get("page") == "Ponte Vasco da Gama" else None)
    assert [page.title for page in look_up(QUESTION, "en")] == ["Vasco da Gama"]


def test_a_silent_server_times_out(serve, monkeypatch):
    done = threading.Event()
    monkeypatch.setattr(wikipedia, "TIMEOUT_SECONDS", 0.05)
    serve(lambda *_: done.wait(10) and None)
    with pytest.raises(HalluspanError, match="did not answer"):
        look_up(QUESTION, "en")
    done.set()


def test_the_commands_look_up_only_when_asked(serve, tiny_model, tmp_path):
    server, out = serve(), tmp_path / "out.jsonl"
    words = ["detect", "--model", str(tiny_model), "-q", QUESTION, "-a", "In 1966.", "--out", str(out)]
    assert main(words) == 0
    assert (server.requests, json.loads(out.read_text())["risk"]) == ([], None)
    assert main([*words, "--wikipedia", "en"]) == 0
    assert json.loads(out.read_text())["risk"] is not None


@pytest.mark.slow
def test_real_questions_find_their_real_pages(serve, shared_data):
    def title(url):
        return unquote(html.unescape(url)).partition("/wiki/")[2].replace("_", " ")

    pages = {}
    with tarfile.open(shared_data / "mu-shroom/data/url-pages/sv.tar.gz") as archive:
        for file in filter(None, map(archive.extractfile, archive)):
            markup = file.read().decode()
            if link := re.search(r'<link rel="canonical" href="([^"]+)"', markup):
                # The API gives the article alone, without the site around it.
                pages[title(link[1])] = markup[
                    markup.index('<div id="mw-content-text"') : markup.index("</main>")
                ]
    serve(pages=pages)
    lines = next(shared_data.glob("mu-shroom/splits/val/**/*sv-val*")).read_text().splitlines()
    rows = [row for row in map(json.loads, lines) if title(row["wikipedia_url"]) in pages][:20]
    found = [{page.title: page.text for page in look_up(row["model_input"])} for row in rows]
    assert sum(title(row["wikipedia_url"]) in texts for row, texts in zip(rows, found, strict=True)) >= 18
    assert not any("mw-parser-output" in text for texts in found for text in texts.values())
