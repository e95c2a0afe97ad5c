"""A place in a sentence where one fact is stated."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Site:
    """`text` stands at `start:end`. Texts of the same `kind` and `form` can replace each other."""

    start: int
    end: int
    text: str
    kind: str
    form: str = ""

    def overlaps(self, other: "Site") -> bool:
        return self.start < other.end and other.start < self.end
