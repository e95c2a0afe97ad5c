"""Write docs/results.md, docs/performance.md and the README's headline table, from the results files.

python benchmarks/results_page.py
"""

import json
import re
from pathlib import Path
from statistics import fmean
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from halluspan import reporting
from halluspan.detection.locating import SHIPPED
from halluspan.files.atomic import write_text
from halluspan.layout import read_results
from halluspan.training.results import published

ROOT = Path(__file__).parents[1]
HEADLINE = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- /results -->)", re.DOTALL)


def ious(summary: dict[str, Any]) -> dict[str, float]:
    return {lang: entry["iou"] for lang, entry in summary["languages"].items()}


def paper_table(files: dict[str, Any]) -> str:
    """Our runs beside appendix E, on its 13 languages."""
    paper = published()["cantharellus"]
    rows = {}
    for backbone, name in (("XLM-R base", "cantharellus_xlmr"), ("mBERT", "cantharellus_mbert")):
        for stage, run in enumerate((files[name]["training"]["stages"][0], files[name]), 1):
            title = f"{backbone}, stage {stage}"
            rows |= {f"{title}: paper": paper[title], f"{title}: ours": ious(run["scores"]["no_evidence"])}
    rows["XLM-R large, with the question: paper's best"] = paper["XLM-R large, with the question"]
    rows["`quick`"] = ious(files["quick"]["scores"]["no_evidence"])
    rows["leave one language out: leaderboard"] = ious(files["baselines"]["leaderboard"]["organisers' XLM-R"])
    rows |= {
        f"{reporting.TITLES[name]}: ours": ious(one) for name, one in files["baselines"]["baselines"].items()
    }
    languages = list(paper["mBERT, stage 1"])
    cells = {title: [row[lang] for lang in languages] for title, row in rows.items()}
    body = [[title, *(f"{value:.3f}" for value in (fmean(row), *row))] for title, row in cells.items()]
    return reporting.table([["IoU", "mean", *languages], *body])


def render() -> dict[Path, str]:
    files = {path.stem: json.loads(path.read_bytes()) for path in (ROOT / "docs/results").glob("*.json")}
    shipped = {name: read_results(SHIPPED / name) for name in ("small", "base", "large")}
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    values = {**files, "shipped": shipped, "reporting": reporting, "paper_table": paper_table(files)}
    page = templates.get_template("results.md.jinja").make_module(values)
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    return {
        ROOT / "docs/results.md": str(page),
        ROOT / "docs/performance.md": templates.get_template("performance.md.jinja").render(values),
        ROOT / "README.md": HEADLINE.sub(lambda _: page.headline(), readme),
    }


if __name__ == "__main__":
    for path, text in render().items():
        write_text(path, text)
