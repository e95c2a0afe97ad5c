"""More or fewer spans from one detection, without running the model again."""

import numpy as np

from halluspan.detection.result import Detection, Span
from halluspan.spans import to_mask, to_probs, to_ranges

# The slider runs from -STEPS to STEPS.
STEPS = 4


def spans_at(found: Detection, level: int) -> list[Span]:
    """At 0, the detector's own spans. Each level holds those below it.

    The lowest keeps only the most probable flagged text, and the highest marks every soft label.
    """
    probs = to_probs(found.soft_labels, len(found.answer))
    flagged = to_mask(found.hard_labels, len(found.answer))
    if level > 0 and (doubts := probs[~flagged & (probs > 0)]).size:
        marked = flagged | (probs >= np.linspace(doubts.max(), doubts.min(), STEPS)[level - 1])
    elif level < 0 and found.spans:
        steps = np.linspace(probs[flagged].min(), probs[flagged].max(), STEPS + 1)
        marked = flagged & (probs >= steps[-level])
    else:
        return found.spans

    def span(start: int, end: int) -> Span:
        passage = next((own.passage for own in found.spans if own.start < end and start < own.end), None)
        return Span(start, end, round(float(probs[start:end].mean()), 4), found.answer[start:end], passage)

    return [span(start, end) for start, end in to_ranges(marked)]
