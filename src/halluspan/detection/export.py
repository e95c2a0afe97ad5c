"""Save a detector as an ordinary transformers folder, and put one on the Hub."""

import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from transformers import PreTrainedModel

from halluspan.cli import invoke
from halluspan.detection.backbones import open_model, save_model
from halluspan.detection.opening import open_network
from halluspan.detection.remote_code import add_pipeline
from halluspan.detection.settings import CONFIG_KEY, settings_of
from halluspan.errors import HalluspanError
from halluspan.files.atomic import check_replaceable, new_file, new_folder
from halluspan.int8.session import GRAPH, Int8Network
from halluspan.layout import RESULTS_FILE

if TYPE_CHECKING:
    from halluspan.detection.detector import Detector

MARKER = "config.json"


def save_detector(detector: "Detector", out: Path) -> None:
    check_replaceable(out, MARKER)
    running, tokenizer = detector.network.weights()
    stored = _stored_model(detector, running)
    model = running if stored is None else stored
    # Scores hold only for the weights and settings that earned them.
    scored = stored is not None and settings_of(stored.config.to_dict()) == detector.settings
    results = _stored_results(*detector.origin) if scored and detector.origin else None
    setattr(model.config, CONFIG_KEY, detector.settings.to_config())
    with new_folder(out, MARKER) as folder:
        save_model(model, tokenizer, folder)
        add_pipeline(folder)
        add_onnx(folder)
        if results is not None:
            shutil.copyfile(results, folder / RESULTS_FILE)


def add_onnx(model: Path) -> list[str]:
    """Give a model folder its 8-bit graph, if its architecture has one, and return the names of its files."""
    network = open_network(str(model), None, "cpu")
    files = sorted(network.folder.glob(f"{GRAPH}*")) if isinstance(network, Int8Network) else []
    for path in files:
        with new_file(model / "onnx" / path.name) as scratch:
            shutil.copyfile(path, scratch)
    return [f"onnx/{path.name}" for path in files]


def push_detector(detector: "Detector", repo_id: str, private: bool, token: str | None) -> None:
    """A release of one model, so that it gets the card and the guards of `halluspan publish`."""
    namespace, _, name = repo_id.partition("/")
    if not name:
        raise HalluspanError(f"{repo_id} is not a Hub id; write it as user/name")
    options = [f"--namespace={namespace}", f"--name={name}"]
    options += [*([] if private else ["--public"]), *([f"--token={token}"] if token else [])]
    with tempfile.TemporaryDirectory() as release:
        save_detector(detector, Path(release) / "model")
        invoke("cards", release, "--quiet")
        invoke("publish", release, *options)


def _stored_model(detector: "Detector", running: PreTrainedModel) -> PreTrainedModel | None:
    """The weights as they were before rounding for inference; None if the running ones are to be saved."""
    if detector.origin is None:
        return None
    if detector.network.precision == "int8":
        return running
    try:
        stored, _ = open_model(*detector.origin)
        if _rounds_to(stored, running):
            return stored
        problem = f"the weights differ from those of {detector.origin[0]}"
    except HalluspanError as error:
        problem = str(error)
    if torch.finfo(running.dtype).bits < 32:
        raise HalluspanError(
            f"{problem}, and only rounded ones are in memory; open the detector with dtype=torch.float32"
        )
    return None


def _rounds_to(stored: PreTrainedModel, running: PreTrainedModel) -> bool:
    full, rounded = stored.state_dict(), running.state_dict()
    return full.keys() == rounded.keys() and all(
        torch.equal(full[name].to(tensor), tensor) for name, tensor in rounded.items()
    )


def _stored_results(name: str, revision: str | None) -> Path | None:
    if Path(name).is_dir():
        return next(Path(name).glob(RESULTS_FILE), None)
    try:
        return Path(hf_hub_download(name, RESULTS_FILE, revision=revision))
    except EntryNotFoundError:
        return None
