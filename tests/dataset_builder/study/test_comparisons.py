import numpy as np
import pytest
from scipy import stats

from halluspan.dataset_builder.study import comparisons
from halluspan.dataset_builder.study.comparisons import Group, UntestableError, welch_from_groups

A, B = [3.0, 5, 9, 4, 12, 7, 7], [4.0, 5, 15, 9, 10, 16, 14]


@pytest.mark.parametrize(
    ("first", "second", "t", "p"),
    [
        (Group("GPT-4o", 20, 3441.85, 1170.09), Group("Google", 20, 3666.75, 1310.11), -0.573, 0.570),
        (Group("CS", 25, 3246.16, 1226.28), Group("non-CS", 15, 4067.87, 1092.51), -2.198, 0.035),
    ],
)
def test_the_papers_means_give_its_t_values(first, second, t, p):
    result = welch_from_groups(first, second)
    assert (round(result.statistic, 3), round(result.p, 3)) == (t, p)


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        (comparisons.welch, stats.ttest_ind(A, B[:5], equal_var=False)),
        (comparisons.paired_t, stats.ttest_rel(A, B)),
    ],
)
def test_t_tests_and_their_intervals(test, expected):
    result = test({"a": A, "b": B[:5] if test is comparisons.welch else B})
    assert (result.statistic, result.p) == pytest.approx(tuple(expected))
    assert result.difference_interval == pytest.approx(tuple(expected.confidence_interval()))
    assert result.effect_interval[0] < result.effect < min(0, result.effect_interval[1])


def test_rank_effects_equal_a_count_by_hand():
    # The differences are -1, 0, -6, -5, 2, -9, -7: of 21 rank points, 2 are positive.
    signed = comparisons.wilcoxon({"a": A, "b": B})
    assert (signed.statistic, signed.effect) == pytest.approx((2, (2 - 19) / 21))
    ranked = comparisons.mann_whitney({"a": A, "b": B[:5]})
    assert ranked.effect == pytest.approx(np.sign(np.subtract.outer(A, B[:5])).mean())
    for result in (signed, ranked):
        assert -1 <= result.effect_interval[0] <= result.effect <= result.effect_interval[1] <= 1


@pytest.mark.parametrize("name", ["welch", "paired_t", "wilcoxon", "mann_whitney"])
@pytest.mark.parametrize("values", [[], [1.0], [2.0, 2.0, 2.0]])
def test_too_little_data_is_named_and_gives_no_nan(name, values):
    with pytest.raises(UntestableError):
        getattr(comparisons, name)({"a": values, "b": values})
