"""Find, label and correct hallucination spans."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from halluspan.detection.detector import Detector
    from halluspan.detection.result import Detection, Span
    from halluspan.errors import HalluspanError
    from halluspan.labels import token_labels
    from halluspan.rewriting.docx import read_docx
    from halluspan.rewriting.rewrite import Rewrite

__version__ = "0.1.0"
__all__ = ["Detection", "Detector", "HalluspanError", "Rewrite", "Span", "read_docx", "token_labels"]

# Loaded on first use, so that `import halluspan` costs nothing.
_HOMES = {
    "Detection": "detection.result",
    "Detector": "detection.detector",
    "HalluspanError": "errors",
    "Rewrite": "rewriting.rewrite",
    "Span": "detection.result",
    "read_docx": "rewriting.docx",
    "token_labels": "labels",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'halluspan' has no attribute {name!r}")
    return getattr(import_module(f"halluspan.{_HOMES[name]}"), name)
