"""`halluspan study report`: the rewriting paper's analyses of any corpus, as a page and as JSON."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from halluspan.files.atomic import check_replaceable, new_folder, write_json, write_jsonl, write_text

REPORT_FILE = "report.json"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--rewrites", type=Path, metavar="FILE", help="a corpus in the paper's seven fields")
    labels = parser.add_mutually_exclusive_group()
    labels.add_argument(
        "--dataset", type=Path, metavar="DIR", help="a built dataset: span labels and rewrites"
    )
    labels.add_argument(
        "--sources", type=Path, metavar="DIR", help="a local mirror: the same, from the sources"
    )
    parser.add_argument("--participants", type=Path, metavar="FILE", help="uid, tool, background, minutes")
    parser.add_argument("--openness", type=Path, metavar="FILE", help="qid, id or question; openness")
    parser.add_argument(
        "--lang", default="zh", help="with no rewrites, the test set to describe (default: zh)"
    )
    parser.add_argument("--paper", action="store_true", help="show the paper's figures beside any corpus's")
    parser.add_argument("--out", type=Path, metavar="DIR", required=True, help="the report's folder")


def run(args: Namespace) -> None:
    from .analysis import analyse
    from .material import read_material
    from .page import render, summary

    check_replaceable(args.out, REPORT_FILE)
    material = read_material(args)
    report = analyse(material)
    page = render(report, material)
    with new_folder(args.out, REPORT_FILE) as folder:
        write_json(folder / REPORT_FILE, report)
        write_jsonl(folder / "answers.jsonl", (case.figures() for case in material.cases))
        write_text(folder / "report.html", page)
    print(*material.problems, summary(report), f"Wrote {args.out / 'report.html'}", sep="\n")
