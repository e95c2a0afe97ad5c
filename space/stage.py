"""`halluspan space`: a folder that runs by itself, on the Hub or anywhere, with no halluspan installed."""

import ast
import re
import shutil
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from importlib.metadata import packages_distributions, requires
from importlib.util import resolve_name
from pathlib import Path

import halluspan
from halluspan.files.atomic import new_folder, write_text
from halluspan.layout import RESULTS_FILE

from .settings import SPACE_FILE, Place, check_release, write_places

# Spaces install requirements before they copy the repository, so the source itself goes beside app.py.
ROOTS = {"halluspan.space": Path(__file__).parent, "halluspan": Path(halluspan.__file__).parent}
ENTRY = "halluspan.space.app"
APP = f'''"""Start the Space: `python app.py`. Its model and dataset are named in {SPACE_FILE}."""

from pathlib import Path

from {ENTRY} import serve_folder

if __name__ == "__main__":
    serve_folder(Path(__file__).parent)
'''


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("release", type=Path, metavar="DIR", help="holds dataset/ and model/; gets space/")


def run(args: Namespace) -> None:
    check_release(args.release)
    files, libraries = needed()
    with new_folder(args.release / "space", SPACE_FILE) as folder:
        for name, source in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / name)
        write_text(folder / "app.py", APP)
        write_text(folder / "requirements.txt", "".join(f"{line}\n" for line in requirements(libraries)))
        write_places(folder, Place("../model"), Place("../dataset"))
    print(f"Wrote {args.release / 'space'}")


def needed() -> tuple[dict[Path, Path], set[str]]:
    """Our files that the app reaches, by their path in the Space, and the other names that they import."""
    files: dict[Path, Path] = {}
    libraries, seen, pending = set(), set(), [ENTRY]
    while pending:
        module = pending.pop()
        top = module.partition(".")[0]
        if top != "halluspan":
            libraries.add(top)
        elif module not in seen and (source := _source(module)):
            seen.add(module)
            is_package = source.name == "__init__.py"
            package = module if is_package else module.rpartition(".")[0]
            own = [source, *(_data(source.parent) if is_package else ())]
            files |= {Path(*package.split("."), path.relative_to(source.parent)): path for path in own}
            pending += [module.rpartition(".")[0] or top, *_imports(source, package)]
    return files, libraries


def _source(module: str) -> Path | None:
    """None for a name that is not a module, such as a class imported from one."""
    root = next(name for name in ROOTS if f"{module}.".startswith(f"{name}."))
    stem = ROOTS[root].joinpath(*module.removeprefix(root).split("."))
    # Listed by name, since `halluspan.Rewrite` must not find `rewrite.py` where case is ignored.
    candidates = (stem / "__init__.py", stem.with_suffix(".py"))
    return next((path for path in candidates if path.is_file() and path in path.parent.iterdir()), None)


def _imports(source: Path, package: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(source.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))


def _data(folder: Path) -> Iterator[Path]:
    """A package's data. Only `base` takes its weights along, for a Space that is parted from its model."""
    for path in folder.iterdir():
        if path.is_file() and path.suffix != ".py" and not path.name.startswith("."):
            yield path
        elif path.name == "shipped":
            yield from (*path.glob("base/[!.]*"), *path.glob(f"*/{RESULTS_FILE}"))
        elif path.is_dir() and path.name != "__pycache__" and not (path / "__init__.py").exists():
            yield from _data(path)


def requirements(libraries: set[str]) -> list[str]:
    """The projects that provide these import names, with the bounds that halluspan declares for them."""
    providers = packages_distributions()
    imported = libraries - sys.stdlib_module_names
    projects = sorted({_project(name) for library in imported for name in providers.get(library, ())})
    # Last come those that every install has, so that they win over an extra's line for the same project.
    declared = {
        _project(line): line for line in sorted(requires("halluspan") or [], key=_is_optional, reverse=True)
    }
    return [line for name in projects if not _is_optional(line := declared.get(name, name))]


def _is_optional(requirement: str) -> bool:
    return "extra ==" in requirement


def _project(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()
