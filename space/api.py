"""The endpoints `detect` and `rewrite`."""

from typing import Any

from gradio.events import api

from halluspan.detection.detector import Detector
from halluspan.detection.result import Detection

from .limits import MODEL_QUEUE, read_request, told


def detection_fields(found: Detection) -> dict[str, Any]:
    return {**found.to_dict(), "verdict": found.verdict}


def add_api(detector: Detector) -> None:
    def detect(question: str, answer: str, evidence: str | list[str] | None = None) -> dict[str, Any]:
        """The spans of the answer that the evidence does not support; without evidence, those to check."""
        with told():
            return detection_fields(next(detector.stream([read_request(question, answer, evidence)])))

    def rewrite(question: str, answer: str, evidence: str | list[str] | None = None) -> dict[str, Any]:
        """The answer with its flagged spans corrected from the evidence; without evidence, unchanged."""
        with told():
            record = read_request(question, answer, evidence)
            return detector.correct(record, next(detector.stream([record]))).to_dict()

    for endpoint in (detect, rewrite):
        api(endpoint, concurrency_id=MODEL_QUEUE)
