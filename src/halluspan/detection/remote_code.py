"""The custom pipeline as files that stand alone beside a model's weights.

transformers demands every library that remote code imports, and a user has to read that code before
trusting it. So of each module only the definitions that the pipeline reaches are copied.
"""

import ast
import json
import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

import halluspan
from halluspan.files.atomic import write_json, write_text

TASK = "hallucination-spans"
MODULE, CLASS = "halluspan.detection.hub_pipeline", "HallucinationPipeline"
NOTE = "# Copied from {module} (Apache-2.0) by halluspan, less what the pipeline does not use.\n"


@dataclass(frozen=True)
class Bundle:
    # The text of each file, by name.
    files: dict[str, str]
    libraries: list[str]


def add_pipeline(model: Path) -> list[str]:
    """Give a model folder the pipeline, and return the names of its files."""
    files = bundle().files
    for name, text in files.items():
        write_text(model / name, text)
    config = json.loads((model / "config.json").read_bytes())
    task = {"impl": f"{_flat(MODULE)}.{CLASS}", "pt": ["AutoModelForTokenClassification"]}
    write_json(model / "config.json", {**config, "custom_pipelines": {TASK: task}})
    return list(files)


@cache
def bundle() -> Bundle:
    wanted: dict[str, set[str]] = defaultdict(set, {MODULE: {CLASS}})
    pending, files, imported = [MODULE], {}, set()
    while pending:
        module = pending.pop()
        tree = _reached(module, wanted[module])
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                origin = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
                names = {alias.name for alias in node.names}
                if not origin.startswith("halluspan."):
                    imported.add(origin)
                    continue
                node.module, node.level = _flat(origin), 1
                if not names <= wanted[origin]:
                    wanted[origin] |= names
                    pending.append(origin)
        files[f"{_flat(module)}.py"] = f"{NOTE.format(module=module)}{ast.unparse(tree)}\n"
    libraries = {name.partition(".")[0] for name in imported} - sys.stdlib_module_names
    return Bundle(dict(sorted(files.items())), sorted(libraries))


def _flat(module: str) -> str:
    """transformers follows relative imports only within one folder."""
    return module.replace(".", "_")


def _reached(module: str, wanted: set[str]) -> ast.Module:
    """A module with only the statements that `wanted` depends on, and those that bind no name."""
    source = Path(halluspan.__file__).parent.joinpath(*module.split(".")[1:]).with_suffix(".py")
    tree = ast.parse(source.read_bytes())
    names: set[str] = set()
    while not wanted <= names:
        names |= wanted
        kept = [node for node in tree.body if not _binds(node) or _binds(node) & names]
        wanted = {part.id for node in kept for part in ast.walk(node) if isinstance(part, ast.Name)}
    for node in kept:
        if isinstance(node, ast.Import | ast.ImportFrom) and _binds(node):
            node.names = [alias for alias in node.names if _alias(alias) in names]
    return ast.Module(kept, [])


def _binds(node: ast.stmt) -> set[str]:
    match node:
        case ast.FunctionDef() | ast.ClassDef():
            return {node.name}
        case ast.ImportFrom(module="__future__"):
            return set()
        case ast.Import() | ast.ImportFrom():
            return set(map(_alias, node.names))
        case ast.Assign() | ast.AnnAssign():
            parts = (part for part in ast.walk(node) if isinstance(part, ast.Name))
            return {part.id for part in parts if isinstance(part.ctx, ast.Store)}
    return set()


def _alias(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]
