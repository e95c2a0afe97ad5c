"""A card is metadata, from huggingface_hub's classes, above a rendered template."""

import html
import re
from pathlib import Path

from huggingface_hub import CardData
from jinja2 import Environment, FileSystemLoader, StrictUndefined

# The Hub id of all three repositories is known only to `publish`, which writes it in place of this.
REPO = "NAMESPACE/NAME"
LICENCE = "apache-2.0"
TAGS = ["halluspan", "hallucination-detection"]


def plain(text: object) -> str:
    """A user's text, such as a recipe's description, as one line that Markdown shows as it is."""
    return re.sub(r"[\\`*_\[\]]", r"\\\g<0>", html.escape(" ".join(str(text).split()), quote=False))


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["plain"] = plain


def render(template: str, data: CardData, **values: object) -> str:
    body = _TEMPLATES.get_template(f"{template}.md.jinja").render(repo=REPO, **values)
    return f"---\n{data.to_yaml()}\n---\n\n" + re.sub(r"\n{3,}", "\n\n", body).strip() + "\n"
