"""A visitor's file, which travels inside the event and is on disk only while it is read.

Gradio's own uploads stay in a cache that every visitor's files share, so the Space takes none.
"""

import base64
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import gradio as gr

from halluspan.errors import HalluspanError

from .limits import FILE_BYTES
from .views import render


def file_button(label: str, suffixes: tuple[str, ...], elem_id: str) -> gr.HTML:
    """Its `upload` event carries what `received` reads."""
    return gr.HTML(
        render("parts", "file_button", label, suffixes),
        js_on_load=f"halluspan.sendFiles(element, trigger, {FILE_BYTES})",
        apply_default_css=False,
        elem_id=elem_id,
    )


@contextmanager
def received(event: gr.EventData, suffixes: tuple[str, ...]) -> Iterator[Path]:
    name, content = str(event.name), base64.b64decode(event.content)
    suffix = Path(name).suffix.lower()
    if suffix not in suffixes:
        raise HalluspanError(f"{name}: this takes a file that ends in {', '.join(suffixes)}")
    if len(content) > FILE_BYTES:
        raise HalluspanError(f"{name}: larger than {FILE_BYTES // 1_000_000} MB, the limit here")
    with tempfile.TemporaryDirectory(prefix="halluspan-") as folder:
        path = Path(folder, f"upload{suffix}")
        path.write_bytes(content)
        try:
            yield path
        except HalluspanError as error:
            raise HalluspanError(str(error).replace(str(path), path.name).replace(path.name, name)) from None
