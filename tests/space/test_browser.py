"""Each tab in real Chromium. The page may reach nothing but its own server."""

import json
import re
import shutil
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from halluspan.cli import main
from halluspan.layout import read_build
from halluspan.rewriting.corpus import read_corpus
from halluspan.sample import NOTICE, read_sample
from halluspan.space.limits import FILE_BYTES
from halluspan.space.sensitivity import STEPS, spans_at

pytestmark = pytest.mark.slow
expect.set_options(timeout=30_000)
FLAGS = ["background-networking", "component-update", "sync", "quic"]
ITEMS = {item.id: item for item in read_sample()}
MARKUP = "<script>window.ran = 1</script><img src=x> **bold** {{7*7}} ${7*7}\n\n  next line 🚀"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        args = ["--no-first-run", *(f"--disable-{flag}" for flag in FLAGS)]
        yield playwright.chromium.launch(executable_path=chromium, args=args)


@pytest.fixture
def visit(browser, space_url):
    """Open a tab of the Space as a new visitor."""
    contexts, faults = [], []

    def block(route):
        faults.append(route.request.url)
        route.abort()

    def visit(tab, width=1280):
        contexts.append(browser.new_context(viewport={"width": width, "height": 900}))
        contexts[-1].route(re.compile(f"^(?!{re.escape(space_url)})"), block)
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.goto(space_url)
        page.get_by_role("tab", name=tab).click()
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def wikipedia(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            pages = [{"title": "<b>Oslo</b>", "index": 1, "fullurl": "http://127.0.0.1/Oslo"}]
            reply = {"query": {"pages": pages}, "parse": {"text": "<p>Oslo is Norway's capital.</p>"}}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HALLUSPAN_WIKIPEDIA_API", f"http://127.0.0.1:{server.server_port}/{{lang}}")
        yield
        server.shutdown()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def box(page, name):
    return page.get_by_role("textbox", name=name, exact=True)


def choose(page, where, name, content):
    page.locator(f"{where} input").set_input_files(
        {"name": name, "mimeType": "text/plain", "buffer": content}
    )


def download(page, button):
    with page.expect_download() as started:
        press(page, button)
    return Path(started.value.path()).read_bytes()


def test_check_marks_slides_and_downloads(visit, content):
    item = ITEMS["sample-ar-2"]
    found = content.detector.detect(item.question, item.answer, item.evidence)
    rewrite = content.detector.rewrite(item.question, item.answer, item.evidence)
    page = visit("Check", width=390)
    press(page, "العربية")
    marks = page.locator("#marks .answer mark")
    expect(page.locator("#suggestion .note")).to_have_text(rewrite.note)
    expect(page.locator("#marks .verdict")).to_contain_text(found.verdict)
    expect(page.locator("#marks .answer")).to_have_attribute("dir", "rtl")
    expect(page.locator("#marks .answer")).to_be_in_viewport()
    expect(marks).to_have_text([span.text for span in found.spans])
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    page.context.set_offline(True)
    for level in (STEPS, -STEPS, 0):
        page.get_by_role("slider").fill(str(level))
        expect(page.locator("#marks .hint")).to_have_count(int(level != 0))
        expect(marks).to_have_text([span.text for span in spans_at(found, level)])
    saved = json.loads(download(page, "Download JSON"))
    assert saved["answer"] == item.answer and saved["soft_labels"] == found.soft_labels
    assert saved["rewrite"] == rewrite.to_dict()


def test_check_keeps_text_as_text_and_takes_evidence(visit, wikipedia):
    page = visit("Check")
    box(page, "Question").fill("What is the capital of Norway?")
    box(page, "Answer").fill(MARKUP)
    press(page, "Check the answer")
    expect(page.locator("#marks .verdict")).to_contain_text("No evidence was read")
    assert page.locator("#marks .answer").inner_text() == MARKUP
    assert page.evaluate("window.ran") is None and not page.locator("#marks img").count()

    before = set(Path(tempfile.gettempdir()).glob("halluspan-*/upload.*"))
    choose(page, "#evidence-file", "notes.MD", b"# Norway\n\nIt is *cold*.")
    expect(box(page, "Evidence")).to_have_value("Norway\nIt is cold.")
    assert set(Path(tempfile.gettempdir()).glob("halluspan-*/upload.*")) <= before
    choose(page, "#evidence-file", "<i>big.txt", b"x" * (FILE_BYTES + 1))
    expect(page.get_by_text("<i>big.txt: larger than")).to_be_visible()
    press(page, "Send question to Wikipedia")
    expect(box(page, "Evidence")).to_have_value("Norway\nIt is cold.\n\nOslo is Norway's capital.")
    expect(page.locator("#sources a")).to_have_text("<b>Oslo</b>")
    press(page, "Check the answer")
    expect(page.locator("#marks .verdict")).to_contain_text("risk")
    press(page, "Clear")
    expect(box(page, "Answer")).to_have_value("")


def test_explore_and_results(visit):
    page = visit("Explore")
    expect(page.locator("#dataset")).to_contain_text(f"this release's dataset, which is the {NOTICE}")
    press(page, "Later answers")
    expect(page.locator("#hits")).to_contain_text("9 to 16 of 48")
    page.get_by_label("Language").click()
    page.get_by_role("option", name="中文").click()
    expect(page.locator("#hits")).to_contain_text("1 to 8 of 12")
    box(page, "Search").fill("红楼梦")
    expect(page.locator("#detail")).to_contain_text("sample-zh-2")
    labelled = page.locator("#detail .columns .card").first.locator("mark")
    expect(labelled).to_have_text(["明", "吴承恩", "曾获得皇帝亲笔作序"])
    page.get_by_label("100 %").check()
    expect(labelled).to_have_text(["吴承恩", "皇帝亲笔作序"])
    expect(page.locator("#detail .rewrites .answer")).to_have_count(4)
    expect(page.locator("#detail .rewrites .answer ins").first).to_have_text("清")
    box(page, "Search").fill("nowhere")
    expect(page.locator("#hits")).to_contain_text("No answer fits")

    page.get_by_role("tab", name="Results").click()
    page.get_by_label("Cor", exact=True).check()
    expect(page.get_by_alt_text("Cor of each system")).to_be_visible()
    expect(page.locator("#scores")).to_contain_text(f"24 answers of the {NOTICE}")
    expect(page.locator("#scores table").first).to_contain_text("mark all")


def test_annotate_survives_a_reload_and_feeds_build(visit, tmp_path):
    page = visit("Annotate")
    editor, progress = box(page, "Your rewrite"), page.locator("#progress")
    expect(progress).to_contain_text(NOTICE)
    choose(page, "#answers-file", "mine.csv", b"question;answer\nWhen?;In 1990.\nWho?;Ada.\nWhere?;Unread.\n")
    expect(editor).to_have_value("In 1990.")
    editor.fill("In 1985.")
    expect(page.locator("#deletions mark")).to_have_text("1990")
    expect(progress).to_contain_text("1 of 3 · rewritten")
    press(page, "Next")
    press(page, "Right as it is")
    expect(editor).to_have_value("Unread.")
    press(page, "Add an answer of your own ▼")
    box(page, "New answer").fill(MARKUP)
    press(page, "Add it")
    expect(editor).to_have_value(MARKUP)
    editor.press_sequentially("!")
    typed = editor.input_value()

    page.reload()
    page.get_by_role("tab", name="Annotate").click()
    expect(editor).to_have_value(typed)
    expect(visit("Annotate").locator("#progress")).to_contain_text("1 of 48 · not done · 0 done")

    work = tmp_path / "rewrites.jsonl"
    work.write_bytes(download(page, "Download my work"))
    entries, refused = read_corpus(work)
    edits = [(entry.rewrite.revised, entry.rewrite.deletions) for entry in entries]
    assert edits == [("In 1985.", [(3, 7)]), ("Ada.", []), (typed, [])] and not refused
    assert main(["build", "--sample", "--rewrites", str(work), "--out", str(tmp_path / "dataset")]) == 0
    assert read_build(tmp_path / "dataset")["rewrites"]["entries"] == 3

    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Delete my work")
    expect(progress).to_contain_text("1 of 48 · not done · 0 done")
