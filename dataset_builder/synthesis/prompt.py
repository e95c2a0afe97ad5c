"""What a chat model is asked, and how its reply becomes an example."""

import json
import random
import tomllib
from pathlib import Path
from typing import Any

import regex

from halluspan.chat import Message
from halluspan.corruption import strays_into_english
from halluspan.records import text_key
from halluspan.spans import to_mask, to_ranges, unbracket

from .rows import Example, Rejected, model_written

PROMPT = tomllib.loads(Path(__file__).with_name("prompt.toml").read_text("utf-8"))

_SHOWN = {text_key(example["reply"]["question"]) for example in PROMPT["examples"]}
_MARK = regex.compile(r"\[\[\s*+([^\[\]]*[^\[\]\s])\s*\]\]")
_STRAY = regex.compile(r"\[\[|\]\]|[⟦⟧]")


def messages(lang: str, rng: random.Random) -> list[Message]:
    """The instructions, worked examples, and a request drawn at random so that replies differ."""
    turns = [("system", PROMPT["instructions"])]
    for example in PROMPT["examples"]:
        turns.append(("user", PROMPT["request"].format(**example["request"])))
        turns.append(("assistant", json.dumps(example["reply"], ensure_ascii=False)))
    request = PROMPT["request"].format(
        language=PROMPT["languages"].get(lang, f'the one with the code "{lang}"'),
        subject=rng.choice(PROMPT["subjects"]),
        region=rng.choice(PROMPT["regions"]),
        errors=rng.choice(PROMPT["errors"]),
    )
    return [{"role": role, "content": content} for role, content in [*turns, ("user", request)]]


def read_reply(reply: str, lang: str, model: str) -> Example:
    """Raises Rejected unless the reply is a well-formed, labelled error. Its facts are not checked."""
    fields = _json_object(reply)
    question, evidence, correct, wrong = (
        _text(fields, name) for name in ("question", "evidence", "correct", "wrong")
    )
    if not (question and correct and wrong):
        raise Rejected("missing a field")
    if _STRAY.search(" ".join([question, evidence, correct, _MARK.sub("", wrong)])) or regex.search(
        "[⟦⟧]", wrong
    ):
        raise Rejected("with broken or misplaced marks")
    answer, spans = unbracket(_MARK.sub(r"⟦\1⟧", wrong))
    if not spans:
        raise Rejected("marking nothing")
    if text_key(question) in _SHOWN:
        raise Rejected("copying the prompt")
    if any(f" {text_key(answer[start:end])} " in f" {text_key(correct)} " for start, end in spans):
        raise Rejected("marking text that the correct answer has too")
    if not all(text_key(answer[start:end]) for start, end in spans):
        raise Rejected("marking only punctuation")
    if strays_into_english(f"{question} {correct}", lang):
        raise Rejected("in English instead")
    hard_labels = to_ranges(to_mask(spans, len(answer)))
    return Example(lang, question, answer, hard_labels, model_written(model), evidence or None, correct)


def _json_object(reply: str) -> dict[str, Any]:
    """Models put their reasoning, a greeting or a code fence around the object."""
    text = reply.rpartition("</think>")[2]
    try:
        fields: dict[str, Any] = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))[0]
    except (ValueError, RecursionError):
        raise Rejected("not JSON, or cut off") from None
    return fields


def _text(fields: dict[str, Any], name: str) -> str:
    value = fields.get(name)
    return value.strip() if isinstance(value, str) else ""
