"""Which models have an 8-bit form, and the cache in which each is prepared once."""

import hashlib
import json
import shutil
import tempfile
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from halluspan.cache import cached_folder
from halluspan.detection.settings import Settings
from halluspan.errors import HalluspanError
from halluspan.int8.session import Int8Network
from halluspan.layout import weights_digest

# Raise it when the graph changes, so that folders prepared earlier are not used.
VERSION = 2

# The values that `encoders.py` takes for granted. None is a key that the config lacks.
_BERT: dict[str, tuple[object, ...]] = {
    "hidden_act": ("gelu", None),
    "position_embedding_type": ("absolute", None),
    "is_decoder": (False, None),
}
_DEBERTA: dict[str, tuple[object, ...]] = {
    "hidden_act": ("gelu",),
    "relative_attention": (True,),
    "share_att_key": (True,),
    "pos_att_type": (["p2c", "c2p"], ["c2p", "p2c"], "p2c|c2p"),
    "conv_kernel_size": (0, None),
    "embedding_size": (None,),
    "attention_head_size": (None,),
}
_ARCHITECTURES = {"bert": _BERT, "roberta": _BERT, "xlm-roberta": _BERT, "deberta-v2": _DEBERTA}

Weights = Callable[[], tuple[Any, Any]]


def has_int8(config: Mapping[str, Any], settings: Settings) -> bool:
    needs = _ARCHITECTURES.get(config.get("model_type", ""))
    if needs is None or any(config.get(key) not in values for key, values in needs.items()):
        return False
    return needs is not _DEBERTA or settings.max_length <= config.get("position_buckets", 0)


def cached_int8(config_file: Path, settings: Settings, weights: Weights, layers: int | None) -> Int8Network:
    """`weights` opens the fp32 model beside `config_file`, or its lowest `layers`, and its tokenizer."""
    source = config_file.parent.resolve()
    fingerprint = _fingerprint(source)

    def unchanged() -> tuple[Any, Any]:
        opened = weights()
        if _fingerprint(source) != fingerprint:
            raise HalluspanError(f"{source} has changed since it was opened; open it again")
        return opened

    key = f"{VERSION} {fingerprint} {layers} {settings.layout} {settings.marks} {settings.max_length}"
    folder = cached_folder("int8", key.encode(), lambda fresh: _export(unchanged, settings, fresh))
    return Int8Network(folder, settings, unchanged)


def passing_int8(model: Any, tokenizer: Any, settings: Settings) -> Int8Network:
    """For a model that is only in memory. Its files last as long as the network."""
    folder = Path(tempfile.mkdtemp(prefix="halluspan-"))
    _export(lambda: (model, tokenizer), settings, folder)
    network = Int8Network(folder, settings, lambda: (model, tokenizer))
    weakref.finalize(network, shutil.rmtree, folder, ignore_errors=True)
    return network


def _export(weights: Weights, settings: Settings, folder: Path) -> None:
    from halluspan.int8.export import export

    export(*weights(), settings, folder)


def _fingerprint(source: Path) -> str:
    """Files count by their time too, which shows a change that a sample of them misses."""
    # The Hub's cache names a folder by its commit, and fills it only as files are asked for.
    if source.parent.name == "snapshots" and source.parents[1].name.startswith("models--"):
        return source.name
    config = json.loads((source / "config.json").read_bytes())
    config.pop("custom_pipelines", None)
    digest = hashlib.sha256(json.dumps(config, sort_keys=True).encode())
    for path in sorted(
        {path for kind in ("*.safetensors", "*.bin", "*token*") for path in source.glob(kind)}
    ):
        if path.is_file() and path.suffix != ".py":
            digest.update(f"{path.name} {path.stat().st_mtime_ns} {weights_digest(path)}".encode())
    return digest.hexdigest()
