"""Scores as Markdown tables, which also read well in a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from halluspan.sample import NOTICE

TITLES = {
    "evidence": "with evidence",
    "no_evidence": "no evidence",
    "noisy": "evidence among unrelated texts",
    "off_topic": "off-topic evidence",
    "snippets": "snippets of the evidence",
    "pipeline": "answer alone, stock pipeline",
    "wikipedia": "reference page (oracle)",
    "mark_all": "mark all",
    "mark_none": "mark none",
    "named_entities": "named entities",
    "leave_one_out": "leave one language out",
    "check_set": "model-written check set",
    "check_set_no_evidence": "the same, no evidence",
    "defacto": "DeFacto validation",
}
METRIC_TITLES = {"iou": "IoU", "cor": "Cor"}


def table(rows: Sequence[Sequence[object]]) -> str:
    """The first row is the header."""
    cells = [[str(cell).replace("|", "\\|") for cell in row] for row in rows]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    lines = [cells[0], ["-" * width for width in widths], *cells[1:]]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def with_interval(entry: Mapping[str, Any], metric: str) -> str:
    interval = entry.get(f"{metric}_interval")
    return f"{entry[metric]:.3f}" + (f" ({interval[0]:.3f} to {interval[1]:.3f})" if interval else "")


def share(rate: Mapping[str, Any]) -> str:
    low, high = rate["interval"]
    return f"{rate['share']:.1%} of {rate['answers']} ({low:.0%} to {high:.0%})"


def systems(results: Mapping[str, Any]) -> dict[str, Any]:
    """Every summary in a results file, by title: the model's first, then others' and the baselines'."""
    parts = (results[part] for part in ("scores", "leaderboard", "baselines"))
    return {TITLES.get(name, name): summary for part in parts for name, summary in part.items()}


def means_table(summaries: Mapping[str, Any]) -> str:
    rows = [
        [
            title,
            len(summary["languages"]),
            *(with_interval(summary["mean"], metric) for metric in METRIC_TITLES),
        ]
        for title, summary in summaries.items()
    ]
    return table([["", "languages", *METRIC_TITLES.values()], *rows])


def languages_table(summaries: Mapping[str, Any], metric: str = "iou") -> str:
    languages = sorted({lang for summary in summaries.values() for lang in summary["languages"]})
    rows = [
        [title, *(f"{scores[lang][metric]:.3f}" if lang in scores else "" for lang in languages)]
        for title, summary in summaries.items()
        for scores in [summary["languages"]]
    ]
    return table([[METRIC_TITLES[metric], *languages], *rows])


def alarms_table(alarms: Mapping[str, Any]) -> str:
    rows = [
        [TITLES[name], share(one["right_flagged"]), share(one["wrong_caught"])]
        for name, one in alarms.items()
    ]
    return table([["", "right answers flagged", "errors caught"], *rows])


def ablation_table(variants: Mapping[str, Any]) -> str:
    rates = ("right_flagged", "wrong_caught")
    rows = [
        [
            title,
            with_interval(one, "iou"),
            f"{one['cor']:.3f}",
            *(f"{one[rate]['share']:.0%}" for rate in rates),
        ]
        for title, one in variants.items()
    ]
    return table([["", "IoU", "Cor", "right answers flagged", "errors caught"], *rows])


def data_title(results: Mapping[str, Any]) -> str:
    data = results["data"]
    return f"{data['answers']:,} answers of " + (f"the {NOTICE}" if data["sample"] else data["name"])


def results_text(results: Mapping[str, Any]) -> str:
    parts = [f"Scores on {data_title(results)}, with 95 % intervals"]
    parts += [languages_table(systems(results)), means_table(systems(results))]
    if left_out := results["data"].get("left_out"):
        parts.append(
            f"{len(left_out)} items were left out of scoring, because their rewrites were trained on."
        )
    if results["false_alarms"]:
        parts.append(alarms_table(results["false_alarms"]))
    if against := results.get("against"):
        differences = {TITLES[name]: summary for name, summary in against["differences"].items()}
        parts += [
            f"Lead over {against['model']}; significant where the interval excludes 0",
            means_table(differences),
        ]
    return "\n\n".join(parts)
