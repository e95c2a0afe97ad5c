"""From flagged spans to a suggested rewrite that takes its words from the evidence."""

from halluspan.correction.result import Edit, Suggestion

__all__ = ["Edit", "Suggestion"]
