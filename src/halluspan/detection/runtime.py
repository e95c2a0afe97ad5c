"""Run windows through a transformers model, in batches."""

from collections.abc import Sequence
from itertools import groupby

import torch
from transformers import PreTrainedModel

from halluspan.detection.encoding import Encoder, Window
from halluspan.spans import Floats

# A window's padded length depends on it alone, so its neighbours in a batch do not change its result.
LENGTH_STEP = 8
TOKENS_PER_BATCH = {"cpu": 2048, "cuda": 32768, "mps": 8192}


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def has_fast_bf16(device: str) -> bool:
    """Whether the hardware multiplies in bf16. Emulated, it is slower than fp32."""
    if device.startswith("cuda"):
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def padded_length(length: int, limit: int) -> int:
    return min(-(-length // LENGTH_STEP) * LENGTH_STEP, limit)


def for_inference(
    model: PreTrainedModel, device: str | None = None, dtype: torch.dtype | None = None
) -> PreTrainedModel:
    """Move a model to the GPU if there is one, and to bf16 where the hardware has it."""
    device = device or best_device()
    torch.nn.Module.to(model, device, dtype or (torch.bfloat16 if has_fast_bf16(device) else torch.float32))
    return model


@torch.inference_mode()
def window_logits(model: PreTrainedModel, encoder: Encoder, windows: Sequence[Window]) -> list[Floats]:
    """For each window, each position's log-odds of "hallucination"."""
    lengths = [padded_length(len(window.ids), encoder.settings.max_length) for window in windows]
    budget = TOKENS_PER_BATCH.get(model.device.type, TOKENS_PER_BATCH["cpu"])
    found: dict[int, Floats] = {}
    for length, group in groupby(sorted(range(len(windows)), key=lengths.__getitem__), lengths.__getitem__):
        members, size = list(group), max(1, budget // length)
        for first in range(0, len(members), size):
            batch = members[first : first + size]
            inputs = encoder.pad([windows[i] for i in batch], length)
            logits = model(**{k: torch.from_numpy(v).to(model.device) for k, v in inputs.items()}).logits
            scores = logits.cpu().double().numpy()
            found.update(zip(batch, scores[..., 1] - scores[..., 0], strict=True))
    return [found[i] for i in range(len(windows))]
