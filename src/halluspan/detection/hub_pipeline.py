"""A transformers pipeline for question, answer and evidence.

It is copied beside a model's weights with the definitions that it uses, and then needs no halluspan.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from transformers import Pipeline

from halluspan.detection.backbones import open_encoder
from halluspan.detection.decoding import decode
from halluspan.detection.limits import read_checked
from halluspan.detection.network import Network
from halluspan.detection.passes import score, try_reader
from halluspan.detection.reading import READER_SETTINGS
from halluspan.detection.runtime import TorchNetwork, for_inference
from halluspan.detection.settings import settings_of
from halluspan.files.tables import Row


class HallucinationPipeline(Pipeline):
    """Call it with `question=`, `answer=` and `evidence=`, with a dict of those, or with many dicts."""

    _load_tokenizer: Any = True
    _load_processor: Any = False
    _load_image_processor: Any = False
    _load_video_processor: Any = False
    _load_feature_extractor: Any = False

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.settings = settings_of(self.model.config.to_dict())
        self.network = TorchNetwork(self.model, self.tokenizer, self.settings)

    @cached_property
    def reader(self) -> Network | None:
        def opener(name: str, revision: str | None, layers: int | None) -> Network:
            model, tokenizer = open_encoder(name, revision, layers)
            return TorchNetwork(
                for_inference(model, str(self.device), self.model.dtype), tokenizer, READER_SETTINGS
            )

        return try_reader(self.settings.reader, opener)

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
        found: list[dict[str, Any]] = self.run_single(rows, {}, {}, {})  # type: ignore[no-untyped-call]
        return found[0] if isinstance(given, str | Mapping) else found

    def _sanitize_parameters(self, **options: Any) -> tuple[Any, Any, Any]:
        return {}, {}, {}

    def preprocess(self, input_: Any, **options: Any) -> Any:
        return map(read_checked, input_)

    def _forward(self, input_tensors: Any, **options: Any) -> Any:
        return score(input_tensors, self.network, lambda: self.reader, self.settings)

    def postprocess(self, model_outputs: Any, **options: Any) -> list[dict[str, Any]]:
        detections = (decode(scored, self.settings) for scored in model_outputs)
        return [{**found.to_dict(), "verdict": found.verdict} for found in detections]
