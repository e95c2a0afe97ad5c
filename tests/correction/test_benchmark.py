import json
import runpy
from pathlib import Path

import pytest

from halluspan.records import Record

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def benchmark():
    return runpy.run_path(str(ROOT / "benchmarks" / "rewrite_quality.py"))


def test_edits_are_counted_by_word(benchmark):
    items = [(Record("", "Born 1990 in Oslo."), "Born 1985 in Bergen."), (Record("", "It is."), "It is.")]
    scores = benchmark["measure"](items, ["Born 1985 in Rome.", "It is."])
    assert scores["edits"] == {"precision": 0.75, "recall": 0.75, "made": 4, "wanted": 4}
    assert (scores["deletions"]["recall"], scores["insertions"]["precision"]) == (1, 0.5)
    assert (scores["wrong_exact"]["share"], scores["right_unchanged"]["share"]) == (0, 1)


def test_every_set_is_measured_beside_both_baselines(benchmark, tiny_model, shared_data, tmp_path):
    words = ["--model", tiny_model, "--sources", shared_data, "--out", tmp_path / "out.json", "--limit", 4]
    benchmark["main"](list(map(str, [*words, "--pairs", ROOT / "training/data/written/en.jsonl"])))
    sets = json.loads((tmp_path / "out.json").read_text())["sets"]
    assert list(sets) == ["en", "defacto", "factcheck-bench"]
    for results in sets.values():
        assert list(results["systems"]) == ["change nothing", "delete what is flagged", "suggested rewrite"]
        assert results["systems"]["change nothing"]["edits"]["recall"] == 0
