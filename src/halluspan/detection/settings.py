"""How a model reads its input and how its scores become spans. Saved in its `config.json`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from halluspan.errors import HalluspanError

FORMAT = 2
CONFIG_KEY = "halluspan"
SEPARATOR = "<@@>"


@dataclass(frozen=True)
class Reader:
    """A second encoder, used as it was published, that reads the evidence for doubtful answers."""

    model: str
    revision: str | None
    # From the last layer run to a word's log-odds of "hallucination": the weights, then the bias.
    head: tuple[float, ...]
    # An answer is read again unless its risk is above this.
    sure: float
    # Log-odds taken off, times the share of words that the evidence has only outside the passages read.
    allowance: float = 0.0
    # The weights of the answer-level logit and of the reader's highest, and the offset, that give `risk`.
    calibration: tuple[float, float, float] = (1.0, 0.0, 0.0)
    # It runs only this many layers, from the bottom; the top ones serve the sentence, not its words.
    layers: int | None = None
    # An answer is also not read again if the first pass expects more than this share of it to be wrong.
    sure_share: float = 1.0


@dataclass(frozen=True)
class Settings:
    # "pair": question and answer as two segments; "separator": joined by `<@@>`; "answer": no question;
    # "passages": a reader's, with evidence in the question's place.
    layout: Literal["pair", "separator", "answer", "passages"] = "pair"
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
    reader: Reader | None = None
    # The model's log-odds are too high by this much, and halluspan takes it off. The stock pipeline marks
    # what is likelier than not, though a word is worth marking at about one chance in three.
    lean: float = 0.0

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
        if fields.get("reader"):
            fields["reader"] = Reader(**_with_tuples(fields["reader"]))
        return cls(**_with_tuples(fields))


def _with_tuples(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()}


def settings_of(config: Mapping[str, Any]) -> Settings:
    """The settings of the model with this `config.json`."""
    if config.get(CONFIG_KEY) is None:
        return Settings(max_length=min(Settings.max_length, config.get("max_position_embeddings", 514) - 2))
    return Settings.from_config(config[CONFIG_KEY])
