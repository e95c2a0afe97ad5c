"""What one visitor may send. The server checks these, since a page's own limits bind nobody."""

import html
from collections.abc import Iterator
from contextlib import contextmanager

import gradio as gr

from halluspan.errors import HalluspanError
from halluspan.files.tables import Row
from halluspan.records import Record, read_record

# In characters. They are below the detector's own, because all visitors share one model.
TEXT_LIMITS = {"question": 5_000, "answer": 20_000, "rewrite": 40_000, "evidence": 1_000_000}
FILE_BYTES = 10_000_000
# Room for the largest file, in base64.
REQUEST_BYTES = 16_000_000
WAITING_REQUESTS = 200
# Events that name this queue take turns with the model, whose tokenizer is not safe to share.
MODEL_QUEUE = "model"


def check_text(name: str, *texts: str) -> None:
    if (size := sum(map(len, texts))) > TEXT_LIMITS[name]:
        raise HalluspanError(f"the {name} has {size:,} characters; the limit here is {TEXT_LIMITS[name]:,}")
    try:
        "".join(texts).encode()
    except UnicodeEncodeError:
        raise HalluspanError(f"the {name} holds half of a surrogate pair, which is no character") from None


def check_record(record: Record) -> Record:
    if not record.answer.strip():
        raise HalluspanError("the answer is empty")
    check_text("question", record.question)
    check_text("answer", record.answer)
    check_text("evidence", *record.evidence)
    return record


def read_request(question: object, answer: object, evidence: object) -> Record:
    row = Row("the request", {"question": question, "answer": answer, "evidence": evidence})
    return check_record(read_record(row))


@contextmanager
def told() -> Iterator[None]:
    """Tell the visitor what is wrong with their input. It may quote their text, so it is not logged."""
    try:
        yield
    except HalluspanError as error:
        # Gradio shows the message as HTML.
        message = html.escape(str(error), quote=False)
        raise gr.Error(message, title="That did not work", print_exception=False) from None
