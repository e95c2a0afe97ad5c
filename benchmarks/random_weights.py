"""The real architectures with random weights, which take as long to run and need no large download."""

import json
import shutil
from pathlib import Path

from transformers import AutoConfig, AutoModel, AutoTokenizer

from halluspan.detection.adapters import merge
from halluspan.detection.backbones import save_model
from halluspan.detection.locating import DESCRIPTION, SHIPPED, WEIGHTS
from halluspan.detection.settings import CONFIG_KEY
from halluspan.files.atomic import write_json


def random_encoder(name: str, revision: str | None, scratch: Path) -> str:
    folder = scratch / name
    if not folder.exists():
        model = AutoModel.from_config(AutoConfig.from_pretrained(name, revision=revision))
        save_model(model, AutoTokenizer.from_pretrained(name, revision=revision), folder)
    return str(folder)


def random_detector(name: str, scratch: Path) -> str:
    """A shipped detector on random encoders. Their risks mean nothing, so every answer is read twice."""
    about = json.loads((SHIPPED / name / DESCRIPTION).read_bytes())
    about |= {"backbone": random_encoder(about["backbone"], about["revision"], scratch), "revision": None}
    if reader := about[CONFIG_KEY]["reader"]:
        model = random_encoder(reader["model"], reader["revision"], scratch)
        reader |= {"model": model, "revision": None, "sure": 1, "sure_share": 1}
    adapter = scratch / f"{name}-adapter"
    write_json(adapter / DESCRIPTION, about)
    shutil.copy(SHIPPED / name / WEIGHTS, adapter)
    # Merged here, or gigabytes would stay in the cache.
    save_model(*merge(adapter), scratch / name)
    return str(scratch / name)
