"""Run the code in the cards and the manual, against the tiny release and the loopback Hub."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hub_server import NAMESPACE
from markdown_it import MarkdownIt

from halluspan import Detector
from halluspan.cli import main
from halluspan.detection import adapters, locating
from halluspan.files.atomic import write_jsonl
from halluspan.model_cards.cards import shipped_cards
from halluspan.model_cards.model import model_card
from halluspan.model_cards.rendering import REPO as UNKNOWN_REPO
from halluspan.sample import read_sample

ROOT = Path(__file__).parents[2]
REPO = f"{NAMESPACE}/halluspan"
PAGES = ["README.md", "docs/publishing.md", "docs/detect.md", "docs/training.md"]
# What a page says, and what runs in its place: nothing here may download, or train a real backbone.
# Pages may also name `release/`, `answers.jsonl`, `gold.jsonl` and `evidence.txt`, which are there already.
IN_COMMANDS = {
    r"--namespace \S+": f"--namespace {NAMESPACE}",
    r"^(release|build)\b(?!.*--sample)": r"\1 --sample",
    r" --sources \S+": "",
    r"(^train|--recipe) \S+": r"\1 tiny.toml",
    r"^publish\b(?!.*--name\b)": "publish --name halluspan",
    r" --port \d+": "",
}
IN_PYTHON = {re.escape(UNKNOWN_REPO): REPO, r"\b(NAME|you|your-name)/": f"{NAMESPACE}/"}


def fences(page):
    return [(token.info, token.content) for token in MarkdownIt().parse(page) if token.type == "fence"]


def substitute(text, table):
    for pattern, replacement in table.items():
        text = re.sub(pattern, replacement, text)
    return text


def run_page(page):
    """Its Python blocks, which share their variables, and its `halluspan` commands, in order."""
    variables = {}
    for language, code in fences(page):
        if language == "python":
            exec(substitute(code, IN_PYTHON), variables)
        elif language == "json":
            json.loads(code)
        elif language == "sh":
            for command in re.findall(r"^halluspan (.+)", code.replace("\\\n", " "), re.MULTILINE):
                words = shlex.split(substitute(command, IN_COMMANDS), comments=True)
                assert main(words) == 0, command


def publish(release, *options):
    assert main(["publish", str(release), "--namespace", NAMESPACE, "--name", "halluspan", *options]) == 0


def published_cards(hub):
    return [repo.files["README.md"].decode() for repo in hub.repos.values()]


@pytest.fixture
def workplace(release, tiny_model, tiny_detector, tiny_recipe, monkeypatch):
    """A folder with what the pages take for granted, where each shipped detector is the tiny one."""
    import gradio

    monkeypatch.chdir(release.parent)
    monkeypatch.setattr(gradio.Blocks, "block_thread", gradio.Blocks.close)
    monkeypatch.setattr(locating, "SHIPPED", release.with_name("shipped"))
    for name in ("small", "base", "large"):
        (locating.SHIPPED / name).mkdir(parents=True)
        adapters.save_adapter(
            locating.SHIPPED / name, {}, str(tiny_model), None, None, tiny_detector.settings
        )
    shutil.copy(tiny_recipe, "tiny.toml")
    item = read_sample()[0]
    row = {"id": item.id, "lang": item.lang, "question": item.question, "answer": item.answer}
    for name in ("answers.jsonl", "gold.jsonl"):
        write_jsonl(Path(name), [{**row, "evidence": item.evidence, "hard_labels": item.markings[0]}])
    Path("evidence.txt").write_text(item.evidence, encoding="utf-8")


def test_every_block_of_the_cards_runs(hub, release, capsys):
    publish(release)
    cards = [*published_cards(hub), model_card(None, ["model"]), *shipped_cards().values()]
    assert {language for card in cards for language, _ in fences(card)} == {"python", "json"}
    capsys.readouterr()
    for card in cards:
        run_page(card)
    assert "risk" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize("name", PAGES)
def test_every_block_of_a_page_runs(hub, release, workplace, name):
    page = (ROOT / name).read_text(encoding="utf-8")
    # A page may use the published release before, or without, showing how it got there.
    publish(release)
    run_page(page)


@pytest.mark.slow
def test_a_visitor_needs_no_halluspan_and_no_token(hub, release, tmp_path):
    publish(release, "--public")
    blocks = [
        code for card in published_cards(hub) for language, code in fences(card) if language == "python"
    ]
    blocks = [code for code in blocks if "from halluspan" not in code]
    assert len(blocks) == 4
    visit = subprocess.run(
        [sys.executable, Path(__file__).with_name("visitor.py"), hub.url, tmp_path, REPO, json.dumps(blocks)],
        env={**os.environ, "PYTHONPATH": str(ROOT / "tests"), "HF_TOKEN": "", "HF_HOME": str(tmp_path)},
        cwd=tmp_path,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    assert visit.returncode == 0, visit.stderr
    assert "[y/N]" not in visit.stdout
    expected = Detector.from_pretrained(release / "model").detect("When?", "In 1873.", "In 1837.")
    assert json.loads(visit.stdout.partition("space:")[2].splitlines()[0])["risk"] == expected.risk
