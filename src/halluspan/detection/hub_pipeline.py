"""A transformers pipeline for question, answer and evidence.

It is copied beside a model's weights with the definitions that it uses, and then needs no halluspan.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from transformers import Pipeline

from halluspan.detection.backbones import make_encoder
from halluspan.detection.decoding import decode
from halluspan.detection.limits import read_checked
from halluspan.detection.runtime import window_logits
from halluspan.detection.settings import CONFIG_KEY, Settings
from halluspan.files.tables import Row

ROWS_PER_CHUNK = 512


class HallucinationPipeline(Pipeline):
    """Call it with `question=`, `answer=` and `evidence=`, with a dict of those, or with many dicts."""

    _load_tokenizer: Any = True
    _load_processor: Any = False
    _load_image_processor: Any = False
    _load_video_processor: Any = False
    _load_feature_extractor: Any = False

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.settings = Settings.from_config(getattr(self.model.config, CONFIG_KEY, None))
        self.encoder = make_encoder(self.tokenizer, self.settings)

    def __call__(  # type: ignore[override]
        self,
        inputs: str | Mapping[str, Any] | Iterable[str | Mapping[str, Any]] | None = None,
        *,
        question: str | None = None,
        answer: str | None = None,
        evidence: str | Sequence[str] | None = None,
        batch_size: int | None = None,
    ) -> dict[str, Any] | list[dict[str, Any]]:
        """A bare text is an answer. Windows are batched by length, so `batch_size` has no effect."""
        shared = {"question": question, "answer": answer, "evidence": evidence}
        given = {} if inputs is None else inputs
        rows = (
            Row(f"row {number}", {**shared, **({"answer": one} if isinstance(one, str) else one)})
            for number, one in enumerate([given] if isinstance(given, str | Mapping) else given, 1)
        )
        found: list[dict[str, Any]] = []
        while chunk := list(islice(rows, ROWS_PER_CHUNK)):
            found += self.run_single(chunk, {}, {}, {})  # type: ignore[no-untyped-call]
        return found[0] if isinstance(given, str | Mapping) else found

    def _sanitize_parameters(self, **options: Any) -> tuple[Any, Any, Any]:
        return {}, {}, {}

    def preprocess(self, input_: Any, **options: Any) -> Any:
        records = map(read_checked, input_)
        return [(one.answer, self.encoder.encode(one.question, one.answer, one.evidence)) for one in records]

    def _forward(self, input_tensors: Any, **options: Any) -> Any:
        windows = [window for _, encoded in input_tensors for window in encoded.windows]
        logits = iter(window_logits(self.model, self.encoder, windows))
        return [
            (text, encoded, list(islice(logits, len(encoded.windows)))) for text, encoded in input_tensors
        ]

    def postprocess(self, model_outputs: Any, **options: Any) -> list[dict[str, Any]]:
        detections = (decode(text, encoded, logits, self.settings) for text, encoded, logits in model_outputs)
        return [{**found.to_dict(), "verdict": found.verdict} for found in detections]
