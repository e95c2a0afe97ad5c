"""Open a transformers model as a span detector, and save one as an ordinary folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from tokenizers import Tokenizer
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForTokenClassification,
    AutoTokenizer,
    PreTrainedModel,
)
from transformers.utils import logging

from halluspan.detection.encoding import Encoder
from halluspan.detection.marks import TYPES
from halluspan.detection.settings import CONFIG_KEY, SEPARATOR, Settings
from halluspan.errors import HalluspanError, first_line

# "O" is the label that the stock pipeline leaves out of its result.
LABELS = {0: "O", 1: "HALLUCINATION"}


@contextmanager
def quiet() -> Iterator[None]:
    """Hold back transformers' report that a backbone has no classifier yet, and its bars per tensor."""
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


@contextmanager
def _opening(name: str) -> Iterator[None]:
    try:
        with quiet():
            yield
    except (OSError, ValueError, SafetensorError) as error:
        raise HalluspanError(f"cannot open the model {name}: {first_line(error)}") from None


def saved_settings(name: str, revision: str | None) -> Settings:
    with _opening(name):
        return Settings.from_config(
            getattr(AutoConfig.from_pretrained(name, revision=revision), CONFIG_KEY, None)
        )


def _lowest(name: str, revision: str | None, layers: int | None) -> dict[str, Any]:
    """The option that opens a model without its upper layers."""
    if layers is None:
        return {}
    with _opening(name):
        depth = AutoConfig.from_pretrained(name, revision=revision).num_hidden_layers
    if layers > depth:
        raise HalluspanError(f"cannot keep {layers} layers of {name}, which has {depth}")
    return {"num_hidden_layers": layers}


def open_model(name: str, revision: str | None = None, **options: Any) -> tuple[PreTrainedModel, Any]:
    """A token classifier and its tokenizer, from a folder or the Hub."""
    with _opening(name):
        model, report = AutoModelForTokenClassification.from_pretrained(
            name, revision=revision, output_loading_info=True, trust_remote_code=False, **options
        )
        tokenizer = AutoTokenizer.from_pretrained(name, revision=revision, trust_remote_code=False)
    if report["missing_keys"] and "id2label" not in options:
        raise HalluspanError(f"{name} has no trained classifier; name it as the backbone of a recipe")
    return model, tokenizer


def open_encoder(name: str, revision: str | None, layers: int | None) -> tuple[PreTrainedModel, Any]:
    """An encoder in fp32, without whatever head it was saved with, and its tokenizer."""
    options = _lowest(name, revision, layers)
    with _opening(name):
        model = AutoModel.from_pretrained(
            name, revision=revision, dtype=torch.float32, trust_remote_code=False, **options
        )
        return model, AutoTokenizer.from_pretrained(name, revision=revision, trust_remote_code=False)


def open_backbone(
    name: str, revision: str | None, settings: Settings, layers: int | None = None, **options: Any
) -> tuple[PreTrainedModel, Any]:
    """A backbone in fp32, with the head, token types and separator that `settings` need."""
    options |= {"id2label": LABELS, "label2id": {label: i for i, label in LABELS.items()}}
    options |= _lowest(name, revision, layers)
    model, tokenizer = open_model(
        name, revision, dtype=torch.float32, ignore_mismatched_sizes=True, **options
    )
    if settings.layout == "separator" and tokenizer.add_tokens([SEPARATOR], special_tokens=True):
        rows = max(len(tokenizer), model.config.vocab_size)
        model.resize_token_embeddings(rows, mean_resizing=False)
    if settings.marks != "none":
        table = type_table(model)
        if table is None:
            raise HalluspanError(f'{name} has no token types; set marks = "none" in the recipe')
        if table.num_embeddings != TYPES:
            table.weight = torch.nn.Parameter(table.weight.detach()[:1].repeat(TYPES, 1))
            table.num_embeddings = model.config.type_vocab_size = TYPES
    lean = Settings.from_config(getattr(model.config, CONFIG_KEY, None)).lean
    if settings.lean != lean:
        model.get_parameter("classifier.bias").data[1] += settings.lean - lean
    setattr(model.config, CONFIG_KEY, settings.to_config())
    tokenizer.model_max_length = settings.max_length
    return model, tokenizer


def type_table(model: PreTrainedModel) -> torch.nn.Embedding | None:
    return getattr(getattr(model.base_model, "embeddings", None), "token_type_embeddings", None)


def make_encoder(tokenizer: Any, settings: Settings) -> Encoder:
    backend: Tokenizer = tokenizer.backend_tokenizer
    return Encoder(backend, settings, tokenizer.pad_token_id, tokenizer.unk_token_id)


def save_model(model: PreTrainedModel, tokenizer: Any, folder: Path) -> None:
    with quiet():
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
