"""The bundled sample, which lets the kit run with no data download. No person wrote or labelled it."""

import json
from dataclasses import dataclass
from pathlib import Path

from halluspan.spans import Range, unbracket

NOTICE = "model-written sample"


@dataclass(frozen=True)
class Item:
    id: str
    lang: str
    split: str
    question: str
    evidence: str
    answer: str
    # Differing span labellings and corrections of the answer, standing in for several people's.
    markings: list[list[Range]]
    rewrites: list[str]


def read_sample() -> list[Item]:
    rows = map(json.loads, Path(__file__).with_name("sample.jsonl").read_bytes().splitlines())
    return [Item(markings=[unbracket(text)[1] for text in row.pop("marked")], **row) for row in rows]
