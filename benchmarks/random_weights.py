"""The real architectures with random weights, which take as long to run and need no large download."""

import json
import shutil
from pathlib import Path

from transformers import AutoConfig, AutoModel, AutoTokenizer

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
        reader |= {"model": model, "revision": None, "sure": 1}
    (scratch / name).mkdir()
    shutil.copy(SHIPPED / name / WEIGHTS, scratch / name)
    write_json(scratch / name / DESCRIPTION, about)
    return str(scratch / name)
