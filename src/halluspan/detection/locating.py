"""From the name of a model to its files, without loading torch once they are there."""

import shutil
import sys
from pathlib import Path

from halluspan.cache import cached_folder
from halluspan.errors import HalluspanError, first_line
from halluspan.layout import RESULTS_FILE, names_repo

SHIPPED = Path(__file__).parent / "shipped"
DESCRIPTION, WEIGHTS = "adapter.json", "adapter.safetensors"


def shipped_names() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{DESCRIPTION}"))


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

    def fill(folder: Path) -> None:
        print(f"Preparing {model}, once: fetching its backbone and merging.", file=sys.stderr)
        from halluspan.detection.adapters import merge
        from halluspan.detection.backbones import save_model

        save_model(*merge(adapter), folder)
        for path in results:
            shutil.copy(path, folder)

    key = b"".join(path.read_bytes() for path in (adapter / DESCRIPTION, adapter / WEIGHTS, *results))
    return str(cached_folder("models", key, fill))


def config_file(name: str, revision: str | None) -> Path:
    """The `config.json` of a folder, or of a Hub repository in the Hub's cache."""
    if Path(name).is_dir():
        return Path(name, "config.json")
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, "config.json", revision=revision))
    except (OSError, ValueError) as error:
        raise HalluspanError(f"cannot open the model {name}: {first_line(error)}") from None
