import ast
import json
import os
import re
import socket
import subprocess
import sys
from importlib.metadata import packages_distributions, requires

import pytest
from gradio_client import Client

from halluspan import HalluspanError
from halluspan.cli import main
from halluspan.space import app
from halluspan.space.settings import Place, read_places, write_places


@pytest.fixture(scope="module")
def space(tmp_path_factory, tiny_model, sample_dataset):
    release = tmp_path_factory.mktemp("release")
    (release / "model").symlink_to(tiny_model)
    (release / "dataset").symlink_to(sample_dataset)
    assert main(["space", str(release)]) == 0
    return release / "space"


def projects(lines):
    return {re.split(r"[^\w-]", line)[0].lower().replace("_", "-") for line in lines}


def test_the_folder_holds_the_app_and_no_other_stage(space):
    assert json.loads((space / "space.json").read_text()) == {
        "format": 1,
        "model": {"repo": "../model", "revision": None},
        "dataset": {"repo": "../dataset", "revision": None},
    }
    assert not {path.name for path in space.rglob("*")} & {
        "__pycache__",
        "training",
        "dataset_builder",
        "model_cards",
    }
    assert {path.parent.name for path in space.rglob("*.safetensors")} <= {"base"}


def test_requirements_are_what_the_source_imports(space):
    nodes = [node for path in space.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    libraries = {name.partition(".")[0] for name in names} - {*sys.stdlib_module_names, "halluspan"}
    providers = packages_distributions()
    imported = projects(providers[library][0] for library in libraries)
    optional = projects(line for line in requires("halluspan") if "extra ==" in line)
    lines = (space / "requirements.txt").read_text().splitlines()
    assert imported - optional <= projects(lines) <= imported
    assert {line for line in requires("halluspan") if line.startswith(("gradio", "torch"))} <= set(lines)


@pytest.mark.slow
def test_the_folder_starts_from_its_own_source(space, tiny_detector, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # Without `site`, no .pth file leads to an editable install of halluspan.
    libraries = os.pathsep.join(path for path in sys.path if path.endswith("-packages"))
    env = {**os.environ, "PYTHONPATH": libraries, "GRADIO_SERVER_PORT": str(port)}
    command = [sys.executable, "-S", "-B", space / "app.py"]
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert f"127.0.0.1:{port}" in server.stdout.readline()
            client = Client(f"http://127.0.0.1:{port}", verbose=False, analytics_enabled=False)
            asked = ("When?", "In 1990.", "It was in 1985.")
            assert client.predict(*asked, api_name="/rewrite") == tiny_detector.rewrite(*asked).to_dict()
        finally:
            server.kill()


def test_a_folder_on_its_own_says_what_stands_in(tmp_path, tiny_model, monkeypatch):
    monkeypatch.setattr(app, "SHIPPED", Place(str(tiny_model)))
    write_places(tmp_path, Place("../no-model"), Place("../no-dataset"))
    content = app.folder_content(tmp_path)
    assert "shipped detector" in content.notices[0] and "model-written sample" in content.notices[1]
    assert content.catalogue.sample and content.name == "tiny"


def test_hub_places_keep_their_commits(tmp_path):
    places = Place("name/model", "a" * 40), Place("name/dataset", "b" * 40)
    write_places(tmp_path, *places)
    assert read_places(tmp_path) == places


@pytest.mark.parametrize(("text", "message"), [("[]", "damaged"), ('{"format": 2}', "newer halluspan")])
def test_an_unreadable_space_file(tmp_path, text, message):
    (tmp_path / "space.json").write_text(text)
    with pytest.raises(HalluspanError, match=message):
        read_places(tmp_path)


@pytest.mark.parametrize("command", [["space"], ["demo", "--release"]])
def test_a_folder_that_is_no_release(command, tmp_path, capsys):
    assert main([*command, str(tmp_path)]) == 1
    assert "has no dataset folder" in capsys.readouterr().err


def test_demo_on_a_busy_port(space, capsys):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = str(busy.getsockname()[1])
        assert main(["demo", "--release", str(space.parent), "--port", port]) == 1
    assert port in capsys.readouterr().err
