"""LoRA adapters: what the package ships in place of full weights, and how they become a model.

An adapter is a folder. `adapter.json` names the backbone, how many of its layers are kept, and the settings.
`adapter.safetensors` holds `NAME.down` and `NAME.up`, whose product is added to the weight NAME, and whole
tensors that replace theirs.
"""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from transformers import PreTrainedModel

from halluspan.detection.backbones import open_backbone
from halluspan.detection.locating import DESCRIPTION, WEIGHTS
from halluspan.detection.settings import CONFIG_KEY, Settings
from halluspan.files.atomic import write_json


def save_adapter(
    folder: Path,
    tensors: dict[str, torch.Tensor],
    backbone: str,
    revision: str | None,
    layers: int | None,
    settings: Settings,
) -> None:
    about = {"backbone": backbone, "revision": revision, "layers": layers}
    write_json(folder / DESCRIPTION, {**about, CONFIG_KEY: settings.to_config()})
    save_file(tensors, folder / WEIGHTS)


def merge(adapter: Path) -> tuple[PreTrainedModel, Any]:
    """The backbone with the adapter added in, and its tokenizer."""
    about = json.loads((adapter / DESCRIPTION).read_bytes())
    settings = Settings.from_config(about[CONFIG_KEY])
    model, tokenizer = open_backbone(about["backbone"], about["revision"], settings, about.get("layers"))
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
