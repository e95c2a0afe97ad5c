"""Choose a runtime for a model: torch on a GPU or when a dtype is named, else 8 bits where they exist."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from halluspan.detection.locating import config_file
from halluspan.detection.network import Network
from halluspan.detection.reading import READER_SETTINGS
from halluspan.detection.settings import Settings, settings_of
from halluspan.errors import HalluspanError, first_line
from halluspan.int8.store import Weights, cached_int8, has_int8, passing_int8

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
    name: str, revision: str | None, device: str | None = None, dtype: "torch.dtype | None" = None
) -> Network:
    """A token classifier from a folder or the Hub."""
    source = _locate(name, revision)
    with _reading(name):
        settings = settings_of(source.config)
    if (labels := len(source.config.get("id2label") or "01")) != 2:
        raise HalluspanError(f"{name} has {labels} labels; a span detector has 2")

    def weights() -> tuple[Any, Any]:
        import torch

        from halluspan.detection.backbones import open_model

        return open_model(source.name, source.revision, dtype=torch.float32)

    return _runtime(source, settings, weights, None, device, dtype)


def open_reader(
    name: str,
    revision: str | None,
    layers: int | None,
    device: str | None = None,
    dtype: "torch.dtype | None" = None,
) -> Network:
    """A bare encoder, or its lowest `layers`."""
    source = _locate(name, revision)

    def weights() -> tuple[Any, Any]:
        from halluspan.detection.backbones import open_encoder

        return open_encoder(source.name, source.revision, layers)

    return _runtime(source, READER_SETTINGS, weights, layers, device, dtype)


@dataclass(frozen=True)
class _Source:
    name: str
    revision: str | None
    config_file: Path
    config: Mapping[str, Any]


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, json.JSONDecodeError, TypeError, AttributeError) as error:
        raise HalluspanError(f"cannot open the model {name}: {first_line(error)}") from None


def _locate(name: str, revision: str | None) -> _Source:
    path = config_file(name, revision)
    # A branch may move between reading the config and reading the weights; its commit does not.
    place, commit = (str(path.parent.resolve()), None) if Path(name).is_dir() else (name, path.parent.name)
    with _reading(name):
        return _Source(place, commit, path, {**json.loads(path.read_bytes())})


def _runtime(
    source: _Source,
    settings: Settings,
    weights: Weights,
    layers: int | None,
    device: str | None,
    dtype: "torch.dtype | None",
) -> Network:
    if dtype is None and has_int8(source.config, settings) and _on_cpu(device):
        return cached_int8(source.config_file, settings, weights, layers)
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
