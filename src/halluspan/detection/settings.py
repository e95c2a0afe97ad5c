"""How a model reads its input and how its scores become spans. Saved in its `config.json`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from halluspan.errors import HalluspanError

FORMAT = 1
CONFIG_KEY = "halluspan"
SEPARATOR = "<@@>"


@dataclass(frozen=True)
class Settings:
    # "pair": question and answer as two segments; "separator": joined by `<@@>`; "answer": no question.
    layout: Literal["pair", "separator", "answer"] = "pair"
    max_length: int = 512
    # What the token types say: nothing, which words are in the question, or also how the evidence has them.
    marks: Literal["none", "question", "evidence"] = "none"
    # "expected_iou": the words that maximise it; "runs": Cantharellus's runs of tokens above 0.5.
    decoder: Literal["expected_iou", "runs"] = "expected_iou"
    # Probabilities below this become 0 in the soft labels, as most of annotators' fractions are.
    faint: float = 0.1
    # An answer whose risk is below this has no spans.
    gate: float = 0.5
    # Slope and offset that turn the model's answer-level logit into `risk`.
    calibration: tuple[float, float] = (1.0, 0.0)

    def __post_init__(self) -> None:
        if self.max_length < 16:
            raise HalluspanError("max_length must be at least 16")

    def to_config(self) -> dict[str, Any]:
        return {"format": FORMAT, **asdict(self)}

    @classmethod
    def from_config(cls, saved: Mapping[str, Any] | None) -> "Settings":
        """Read a config's entry. A two-label token classifier from elsewhere has none, and gets defaults."""
        fields = dict(saved or {})
        if fields.pop("format", FORMAT) > FORMAT:
            raise HalluspanError("this model was saved by a newer halluspan; upgrade to open it")
        if "calibration" in fields:
            fields["calibration"] = tuple(fields["calibration"])
        return cls(**fields)
