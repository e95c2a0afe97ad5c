"""Choose a runtime for a model: torch on a GPU or when a dtype is named, else 8 bits where they exist."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from halluspan.detection.locating import config_file
from halluspan.detection.network import Network
from halluspan.detection.reading import READER_SETTINGS
from halluspan.detection.settings import settings_of
from halluspan.errors import HalluspanError, first_line
from halluspan.int8.store import cached_int8, has_int8, passing_int8

if TYPE_CHECKING:
    import torch

# NVIDIA's and AMD's.
GPU_DEVICES = ("/dev/nvidiactl", "/dev/kfd")


def _on_cpu(device: str | None) -> bool:
    """Importing torch takes seconds, so it is asked about a GPU only where a GPU's driver is installed."""
    if device is None and (shutil.which("nvidia-smi") or any(Path(one).exists() for one in GPU_DEVICES)):
        import torch

        return not torch.cuda.is_available()
    return device in (None, "cpu")


def open_network(
    name: str,
    revision: str | None,
    device: str | None = None,
    dtype: "torch.dtype | None" = None,
    *,
    reader: bool = False,
) -> Network:
    """A token classifier from a folder or the Hub, or with `reader` a bare encoder."""
    path = config_file(name, revision)
    try:
        config: Mapping[str, Any] = json.loads(path.read_bytes())
        settings = READER_SETTINGS if reader else settings_of(config)
    except (OSError, json.JSONDecodeError, TypeError, AttributeError) as error:
        raise HalluspanError(f"cannot open the model {name}: {first_line(error)}") from None
    if not reader and (labels := len(config.get("id2label") or "01")) != 2:
        raise HalluspanError(f"{name} has {labels} labels; a span detector has 2")
    # A branch may move between reading the config and reading the weights; its commit does not.
    place = (str(path.parent.resolve()), None) if Path(name).is_dir() else (name, path.parent.name)

    def weights() -> tuple[Any, Any]:
        import torch

        from halluspan.detection.backbones import open_encoder, open_model

        return open_encoder(*place) if reader else open_model(*place, dtype=torch.float32)

    if dtype is None and has_int8(config, settings) and _on_cpu(device):
        return cached_int8(path, settings, weights)
    from halluspan.detection.runtime import TorchNetwork, for_inference

    model, tokenizer = weights()
    return TorchNetwork(for_inference(model, device, dtype), tokenizer, settings)


def network_of(model: Any, tokenizer: Any) -> Network:
    """The default runtime for an fp32 token classifier in memory."""
    from halluspan.detection.runtime import TorchNetwork, for_inference

    config = model.config.to_dict()
    settings = settings_of(config)
    if has_int8(config, settings) and _on_cpu(None):
        return passing_int8(model, tokenizer, settings)
    return TorchNetwork(for_inference(model), tokenizer, settings)
