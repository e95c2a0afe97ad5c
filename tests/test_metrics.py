import csv
import random

import numpy as np
import pytest
from scipy.stats import spearmanr

from halluspan.files.tables import read_rows
from halluspan.metrics import Scores, cor, iou, score
from halluspan.records import COLUMNS, read_labelled
from halluspan.spans import soft_from_hard, to_soft_labels
from halluspan.training.results import leaderboard


@pytest.mark.parametrize(
    ("gold", "predicted", "expected"),
    [([], [], 1), ([(0, 4)], [], 0), ([(0, 4)], [(2, 6)], 1 / 3), ([(0, 4)], [(0, 3), (1, 4)], 1)],
)
def test_iou(gold, predicted, expected):
    assert iou(gold, predicted, 8) == pytest.approx(expected)


def test_cor_is_spearman_with_the_official_rule_for_constants():
    rng = random.Random(0)
    for _ in range(300):
        length = rng.randrange(1, 9)
        a, b = (np.array(rng.choices([0, 0, 0.3, 0.3 + 1e-10, 1], k=length), dtype=float) for _ in range(2))
        flat = [len(set(side.round(8))) == 1 for side in (a, b)]
        expected = float(all(flat)) if any(flat) else spearmanr(a, b).statistic
        assert cor(to_soft_labels(a), to_soft_labels(b), length) == pytest.approx(expected)


def test_languages_count_equally_and_intervals_match_the_standard_error():
    values = np.random.default_rng(1).random((400, 2))
    summary = Scores({"en": values, "zh": np.ones((3, 2))}).summary()
    assert summary["mean"]["iou"] == pytest.approx((values[:, 0].mean() + 1) / 2)
    low, high = summary["languages"]["en"]["iou_interval"]
    assert high - low == pytest.approx(2 * 1.96 * values[:, 0].std() / 20, rel=0.1)


def test_the_paired_bootstrap_sees_a_small_steady_lead():
    values = np.random.default_rng(1).random((50, 2))
    lead = (Scores({"en": values + 0.01}) - Scores({"en": values})).summary()["mean"]
    assert lead["iou_interval"] == pytest.approx([0.01, 0.01])


def test_baselines_and_quoted_figures_match_the_leaderboard(shared_data):
    paths = shared_data.glob("mu-shroom/splits/test_labeled/v1/*.jsonl")
    gold = [read_labelled(row) for path in paths for row in read_rows(path, COLUMNS)]
    whole = [[(0, len(record.answer))] for record in gold]
    ours = {
        "Baseline (mark all)": score(gold, [(hard, soft_from_hard(hard)) for hard in whole]).summary(),
        "Baseline (mark none)": score(gold, [([], [])] * len(gold)).summary(),
        "UCSC": leaderboard()["UCSC (winner)"],
    }
    with (shared_data / "leaderboard.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["team"] in ours]
    assert len(rows) == 3 * 14
    for row in rows:
        found = ours[row["team"]]["languages"][row["lang"]]
        expected = float(row["best_iou"]), float(row["best_cor"])
        assert (found["iou"], found["cor"]) == pytest.approx(
            expected, abs=6e-5 if row["team"] == "UCSC" else 1e-6
        )
