"""A result in the terminal. Marks are brackets as well as colours, so they survive a pipe."""

import regex
from rich.console import Console
from rich.text import Text

from halluspan.detection.result import Detection

# A user's text must not move the cursor or recolour the terminal.
_UNPRINTABLE = regex.compile(r"[[\p{Cc}\p{Cs}]--[\n\t\r]]", regex.V1)


def plain(text: str, style: str = "") -> Text:
    return Text(_UNPRINTABLE.sub("\ufffd", text), style)


def print_lines(*lines: Text) -> None:
    Console(soft_wrap=True).print(*lines, sep="\n")


def print_detection(found: Detection) -> None:
    style = "bold yellow" if found.risk is None else "bold red"
    answer, position = Text(), 0
    details = []
    for span in found.spans:
        answer.append(plain(found.answer[position : span.start])).append(plain(f"⟦{span.text}⟧", style))
        position = span.end
        details.append(plain(f"  {span.start}-{span.end}  p={span.prob:.2f}  {' '.join(span.text.split())}"))
        if span.passage:
            details.append(plain(f"      evidence: {span.passage}", "dim"))
    print_lines(answer.append(plain(found.answer[position:])), Text(), Text(found.verdict), *details)
