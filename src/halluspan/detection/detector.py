"""The detector that users call."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from halluspan.detection.decoding import Scored, decode
from halluspan.detection.limits import read_checked
from halluspan.detection.locating import resolve
from halluspan.detection.network import Network
from halluspan.detection.opening import open_network, open_reader
from halluspan.detection.passes import score, try_reader
from halluspan.detection.result import Detection
from halluspan.files.tables import Row
from halluspan.records import Record

# What only some methods need is imported in them, so that one check starts fast.
if TYPE_CHECKING:
    import torch

    from halluspan.chat import Chat
    from halluspan.correction import Suggestion


class Detector:
    """Marks the parts of an answer that its evidence does not support, or that need checking."""

    # The folder or Hub id, and the revision, that hold its weights at full precision.
    origin: tuple[str, str | None] | None = None

    def __init__(
        self, network: Network, device: str | None = None, dtype: "torch.dtype | None" = None
    ) -> None:
        """`device` and `dtype` are for the reader, which is opened when an answer first needs it."""
        self.network, self.encoder, self.settings = network, network.encoder, network.encoder.settings
        self._runtime = device, dtype

    @classmethod
    def from_pretrained(
        cls,
        model: str | Path = "base",
        *,
        revision: str | None = None,
        device: str | None = None,
        dtype: "torch.dtype | None" = None,
    ) -> "Detector":
        """Open a shipped detector by name, a folder, or a Hub id.

        By default it runs on a GPU if there is one, and else in 8 bits. With a `dtype`, torch runs it.
        """
        name, device = resolve(model), device and str(device)
        detector = cls(open_network(name, revision, device, dtype), device, dtype)
        detector.origin = (str(Path(name).resolve()) if Path(name).is_dir() else name, revision)
        return detector

    @cached_property
    def reader(self) -> Network | None:
        """The encoder of the second reading, if this detector has one."""
        device, dtype = self._runtime
        return try_reader(self.settings.reader, partial(open_reader, device=device, dtype=dtype))

    def save_pretrained(self, folder: str | Path) -> None:
        """Write a transformers folder: full-precision weights, the custom pipeline, and any results."""
        from halluspan.detection.export import save_detector

        save_detector(self, Path(folder))

    def push_to_hub(self, repo_id: str, *, private: bool = True, token: str | None = None) -> None:
        """Publish what `save_pretrained` writes, with a card, in one tagged commit."""
        from halluspan.detection.export import push_detector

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
        llm: "Chat | None" = None,
    ) -> "Suggestion":
        """Check one answer, and correct its spans with words from the evidence, or through `llm`."""
        record = read_checked(Row("rewrite", {"question": question, "answer": answer, "evidence": evidence}))
        return self.correct(record, next(self.stream([record])), llm=llm)

    def correct(self, record: Record, found: Detection, *, llm: "Chat | None" = None) -> "Suggestion":
        """Like `rewrite`, for a detection that is already made."""
        from halluspan.correction.suggest import suggest

        return suggest(self, record, found, llm)

    def stream(self, records: Iterable[Record]) -> Iterator[Detection]:
        """Like `detect_many`, lazily, for records that are already read and checked."""
        return (decode(scored, self.settings) for scored in self.score(records))

    def score(self, records: Iterable[Record]) -> Iterator[Scored]:
        """Each answer's log-odds, before they become spans."""
        return score(records, self.network, lambda: self.reader, self.settings)
