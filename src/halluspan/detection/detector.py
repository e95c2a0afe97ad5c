"""The detector that users call."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedModel

from halluspan.chat import Chat
from halluspan.correction import Suggestion
from halluspan.correction.suggest import suggest
from halluspan.detection.adapters import resolve
from halluspan.detection.backbones import make_encoder, open_model
from halluspan.detection.decoding import decode
from halluspan.detection.encoding import Encoded
from halluspan.detection.export import push_detector, save_detector
from halluspan.detection.limits import read_checked
from halluspan.detection.result import Detection
from halluspan.detection.runtime import for_inference, window_logits
from halluspan.detection.settings import CONFIG_KEY, Settings
from halluspan.errors import HalluspanError
from halluspan.files.tables import Row
from halluspan.records import Record
from halluspan.spans import Floats

# Rows are sorted into batches this many at a time, which keeps memory flat.
ROWS_PER_CHUNK = 512


class Detector:
    """Marks the parts of an answer that its evidence does not support, or that need checking."""

    # The folder or Hub id, and the revision, that hold its weights at full precision.
    origin: tuple[str, str | None] | None = None

    def __init__(self, model: PreTrainedModel, tokenizer: Any) -> None:
        saved = getattr(model.config, CONFIG_KEY, None)
        self.model, self.tokenizer = model.eval(), tokenizer
        self.settings = Settings.from_config(saved)
        if saved is None:
            positions = getattr(model.config, "max_position_embeddings", 514) - 2
            self.settings = replace(self.settings, max_length=min(self.settings.max_length, positions))
        self.encoder = make_encoder(tokenizer, self.settings)

    @classmethod
    def from_pretrained(
        cls,
        model: str | Path = "base",
        *,
        revision: str | None = None,
        device: str | None = None,
        dtype: torch.dtype | None = None,
    ) -> "Detector":
        """Open a shipped detector by name, a folder, or a Hub id.

        By default it runs on the GPU if there is one, and in bf16 where the hardware has it.
        """
        name = resolve(model)
        network, tokenizer = open_model(name, revision)
        if network.config.num_labels != 2:
            raise HalluspanError(f"{model} has {network.config.num_labels} labels; a span detector has 2")
        detector = cls(for_inference(network, device, dtype), tokenizer)
        detector.origin = (str(Path(name).resolve()) if Path(name).is_dir() else name, revision)
        return detector

    def save_pretrained(self, folder: str | Path) -> None:
        """Write a transformers folder: full-precision weights, the custom pipeline, and any results."""
        save_detector(self, Path(folder))

    def push_to_hub(self, repo_id: str, *, private: bool = True, token: str | None = None) -> None:
        """Publish what `save_pretrained` writes, with a card, in one tagged commit."""
        push_detector(self, repo_id, private, token)

    def detect(
        self, question: str = "", answer: str | None = None, evidence: str | Sequence[str] | None = None
    ) -> Detection:
        """Check one answer. `evidence` is None, a text, or a list of texts."""
        row = Row("detect", {"question": question, "answer": answer, "evidence": evidence})
        return next(self.stream([read_checked(row)]))

    def detect_many(self, rows: Iterable[Mapping[str, Any]]) -> list[Detection]:
        """Check rows of `question`, `answer` and `evidence` (or Mu-SHROOM's names), batched and in order."""
        return list(self.stream(read_checked(Row(f"row {n}", dict(row))) for n, row in enumerate(rows, 1)))

    def rewrite(
        self,
        question: str = "",
        answer: str | None = None,
        evidence: str | Sequence[str] | None = None,
        *,
        llm: Chat | None = None,
    ) -> Suggestion:
        """Check one answer, and correct its spans with words from the evidence, or through `llm`."""
        record = read_checked(Row("rewrite", {"question": question, "answer": answer, "evidence": evidence}))
        return self.correct(record, next(self.stream([record])), llm=llm)

    def correct(self, record: Record, found: Detection, *, llm: Chat | None = None) -> Suggestion:
        """Like `rewrite`, for a detection that is already made."""
        return suggest(self, record, found, llm)

    def stream(self, records: Iterable[Record]) -> Iterator[Detection]:
        """Like `detect_many`, lazily, for records that are already read and checked."""
        return (decode(*scored, self.settings) for scored in self.logits(records))

    def logits(self, records: Iterable[Record]) -> Iterator[tuple[str, Encoded, list[Floats]]]:
        """Each answer, its encoding, and the model's log-odds for each of its windows."""
        pending = iter(records)
        while chunk := [
            (record.answer, self.encoder.encode(record.question, record.answer, record.evidence))
            for record in islice(pending, ROWS_PER_CHUNK)
        ]:
            windows = [window for _, encoded in chunk for window in encoded.windows]
            logits = iter(window_logits(self.model, self.encoder, windows))
            for answer, encoded in chunk:
                yield answer, encoded, list(islice(logits, len(encoded.windows)))
