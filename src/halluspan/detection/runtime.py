"""The torch runtime: windows through a transformers model, in batches."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

import torch
from transformers import PreTrainedModel

from halluspan.detection.backbones import make_encoder
from halluspan.detection.encoding import Window
from halluspan.detection.network import Output, Vectors, middle_layers
from halluspan.detection.settings import Settings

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


class TorchNetwork:
    def __init__(self, model: PreTrainedModel, tokenizer: Any, settings: Settings) -> None:
        self.model, self.tokenizer = model.eval(), tokenizer
        self.encoder = make_encoder(tokenizer, settings)
        self.precision = str(model.dtype).removeprefix("torch.")

    def weights(self) -> tuple[Any, Any]:
        return self.model, self.tokenizer

    @torch.inference_mode()
    def run(self, windows: Iterable[Window], output: Output) -> list[Vectors]:
        pending, device = list(windows), self.model.device
        lengths = [padded_length(len(window.ids), self.encoder.settings.max_length) for window in pending]
        budget = TOKENS_PER_BATCH.get(device.type, TOKENS_PER_BATCH["cpu"])
        found: dict[int, Vectors] = {}
        for length, group in groupby(
            sorted(range(len(pending)), key=lengths.__getitem__), lengths.__getitem__
        ):
            members, size = list(group), max(1, budget // length)
            for first in range(0, len(members), size):
                batch = members[first : first + size]
                inputs = self.encoder.pad([pending[i] for i in batch], length)
                result = self._output({k: torch.from_numpy(v).to(device) for k, v in inputs.items()}, output)
                found.update(zip(batch, result.float().cpu().numpy(), strict=True))
        return [found[i][: len(window.ids)] for i, window in enumerate(pending)]

    def _output(self, inputs: dict[str, torch.Tensor], output: Output) -> Any:
        if output != "middle_hidden_state":
            return self.model(**inputs)[output]
        levels = self.model(**inputs, output_hidden_states=True).hidden_states
        return torch.stack([levels[n] for n in middle_layers(len(levels) - 1)]).float().mean(0)
