import ast
import subprocess
import sys
from pathlib import Path

import pytest

from halluspan.cli import COMMANDS, main

ROOT = Path(__file__).parents[1]
STAGES = ("dataset_builder", "training", "model_cards", "space")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit) as stop:
        main([command, "--help"])
    assert stop.value.code == 0
    assert f"halluspan {command}" in capsys.readouterr().out


def test_the_shell_imports_nothing_heavy():
    code = "import sys, halluspan.cli; print({'numpy', 'torch', 'datasets', 'gradio'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("folder", ["src", *STAGES])
def test_nothing_imports_a_stage_from_outside_it(folder):
    for path in (ROOT / folder).rglob("*.py"):
        nodes = ast.walk(ast.parse(path.read_bytes()))
        modules = [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
        assert not [name for name in modules if name.startswith(tuple(f"halluspan.{s}" for s in STAGES))], (
            path
        )
