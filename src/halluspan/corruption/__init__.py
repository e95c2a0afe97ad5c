"""Right/wrong pairs from evidence alone: a sentence as it stands, and with one fact changed by rule."""

from .language import strays_into_english
from .pairs import KINDS, Pair, make_pairs

__all__ = ["KINDS", "Pair", "make_pairs", "strays_into_english"]
