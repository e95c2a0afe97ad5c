"""What several annotators' spans add up to, as in the rewriting paper, whose tokens are characters."""

from dataclasses import dataclass

import numpy as np

from halluspan.spans import Floats, Range, to_ranges

# The shares of annotators, in per cent, in the order of the paper's Table 3.
THRESHOLDS = (100, 75, 50)


@dataclass(frozen=True, eq=False)
class Votes:
    """For each character of one answer, the share of its `annotators` who marked it."""

    shares: Floats
    annotators: int

    def spans(self, percent: int) -> list[Range]:
        """What at least `percent` of annotators marked. Unlike in Mu-SHROOM's hard labels, a tie counts."""
        return to_ranges(self.shares >= percent / 100)

    def count(self, percent: int) -> int:
        return sum(end - start for start, end in self.spans(percent))

    def agreement(self) -> float | None:
        """Equations 1 to 3: the share of pairs of annotators who agree on a character, averaged.

        None without a pair or without a character.
        """
        n, p = self.annotators, self.shares
        return float(np.mean(1 - 2 * n * p * (1 - p) / (n - 1))) if n > 1 and len(p) else None


def kappa(observed: Floats, marked: Floats) -> Floats:
    """Fleiss' kappa: `observed` agreement beyond that of annotators who mark the share `marked` at random.

    NaN where everything or nothing is marked, since chance alone then agrees fully.
    """
    by_chance = 2 * marked * (1 - marked)
    return np.asarray(1 - (1 - observed) / np.where(by_chance > 0, by_chance, np.nan))
