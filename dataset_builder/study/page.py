"""A report as one self-contained HTML page, and as a few lines for the terminal."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from halluspan.agreement import THRESHOLDS
from halluspan.spans import Range

from .kinds import KINDS, by_insertion_alone
from .material import Material
from .plots import NAMES, plots


def render(report: Mapping[str, Any], material: Material) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(pieces=_pieces, p_value=_p_value)
    entries = (entry for case in material.cases for entry in case.entries)
    return templates.get_template("report.html.jinja").render(
        report,
        cases=material.cases,
        problem_lines=material.problems,
        insertions_alone=[entry for entry in entries if by_insertion_alone(entry.rewrite)],
        plots=plots(report, material),
        names=NAMES,
        kinds=KINDS,
        thresholds=THRESHOLDS,
    )


def _pieces(text: str, spans: Sequence[Range]) -> Iterator[tuple[str, str]]:
    """The text as pairs of an unmarked piece and the marked one after it."""
    at = 0
    for start, end in [*spans, (len(text), len(text))]:
        yield text[at:start], text[start:end]
        at = end


def _p_value(p: float) -> str:
    return "p < .001" if p < 0.001 else "p = " + f"{p:.3f}".removeprefix("0")


def summary(report: Mapping[str, Any]) -> str:
    paper = report["paper"]
    lines = [*report["notes"]]
    for method, found in report["methods"].items():
        marked = ", ".join(f"{one['value']:.2f}" for one in found["marked"].values())
        lines.append(f"{NAMES[method]}, {found['answers']:,} answers")
        lines.append(f"  Characters marked at {', '.join(found['marked'])} %: {marked}")
        if paper:
            lines[-1] += (
                f" (paper: {', '.join(f'{value:.2f}' for value in paper['marked'][method].values())})"
            )
        if found["agreement"]:
            lines.append(f"  Observed agreement: {found['agreement']['value']:.3f}")
            lines[-1] += f" (paper: {paper['agreement'][method]})" if paper else ""
        if found["kappa"]:
            lines.append(f"  Fleiss' kappa: {found['kappa']['value']:.3f}")
    for test in report["tests"]:
        groups = " against ".join(NAMES.get(group["name"], group["name"]) for group in test["groups"])
        result = f"{test['symbol']} = {test['statistic']:.3f}, {_p_value(test['p'])}"
        lines.append(f"{NAMES[test['measure']]}, {groups}: {result}")
        lines[-1] += f" (paper: {paper['tests'][test['factor']][test['measure']]})" if paper else ""
    skipped = defaultdict(list)
    for test in report["skipped"]:
        skipped[test["factor"], test["reason"]].append(test["measure"])
    lines += [
        f"Skipped {factor} ({', '.join(measures)}): {why}" for (factor, why), measures in skipped.items()
    ]
    return "\n".join(lines)
