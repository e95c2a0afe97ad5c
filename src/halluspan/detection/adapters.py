"""LoRA adapters: what the package ships in place of full weights, and how they become a model.

An adapter is a folder. `adapter.json` names the backbone and the settings; `adapter.safetensors` holds
`NAME.down` and `NAME.up`, whose product is added to the weight NAME, and whole tensors that replace theirs.
"""

import hashlib
import json
import shutil
import sys
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from huggingface_hub import cached_assets_path
from safetensors.torch import load_file, save_file
from transformers import PreTrainedModel

from halluspan.detection.backbones import open_backbone, save_model
from halluspan.detection.settings import CONFIG_KEY, Settings
from halluspan.errors import HalluspanError
from halluspan.files.atomic import new_folder, write_json
from halluspan.layout import RESULTS_FILE, names_repo

SHIPPED = Path(__file__).parent / "shipped"
DESCRIPTION, WEIGHTS = "adapter.json", "adapter.safetensors"


def shipped_names() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{DESCRIPTION}"))


def save_adapter(
    folder: Path, tensors: dict[str, torch.Tensor], backbone: str, revision: str | None, settings: Settings
) -> None:
    write_json(
        folder / DESCRIPTION, {"backbone": backbone, "revision": revision, CONFIG_KEY: settings.to_config()}
    )
    save_file(tensors, folder / WEIGHTS)


def merge(adapter: Path) -> tuple[PreTrainedModel, Any]:
    """The backbone with the adapter added in, and its tokenizer."""
    about = json.loads((adapter / DESCRIPTION).read_bytes())
    settings = Settings.from_config(about[CONFIG_KEY])
    model, tokenizer = open_backbone(about["backbone"], about["revision"], settings)
    add_weights(model, load_file(adapter / WEIGHTS))
    return model, tokenizer


@torch.no_grad()
def add_weights(model: PreTrainedModel, tensors: dict[str, torch.Tensor]) -> None:
    for name, tensor in tensors.items():
        weight, _, part = name.rpartition(".")
        if part == "up":
            model.get_parameter(weight).addmm_(tensor.float(), tensors[f"{weight}.down"].float())
        elif part != "down":
            model.get_parameter(name).copy_(tensor)


def resolve(model: str | Path) -> str:
    """A folder or Hub id that transformers opens. An adapter is merged once, into the cache."""
    adapter = SHIPPED / model if model in shipped_names() else Path(model)
    if not (adapter / DESCRIPTION).is_file():
        if not names_repo(model):
            choices = ", ".join(shipped_names())
            raise HalluspanError(
                f"no model {model}; name one of {choices}, a folder, or a Hub id like user/name"
            )
        return str(model)
    results = list(adapter.glob(RESULTS_FILE))
    digest = hashlib.sha256(
        b"".join(p.read_bytes() for p in (adapter / DESCRIPTION, adapter / WEIGHTS, *results))
    )
    folder = cached_assets_path("halluspan", "models") / digest.hexdigest()[:16]
    if not folder.is_dir():
        with FileLock(folder.with_suffix(".lock")):
            if not folder.is_dir():
                print(f"Preparing {model}, once: fetching its backbone and merging.", file=sys.stderr)
                with new_folder(folder, "config.json") as fresh:
                    save_model(*merge(adapter), fresh)
                    for path in results:
                        shutil.copy(path, fresh)
    return str(folder)
