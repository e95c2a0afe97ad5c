"""The model as the Trainer sees it: which weights learn, the loss, and what was learnt."""

from contextlib import nullcontext
from dataclasses import replace
from operator import attrgetter
from typing import Any

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn
from torch.nn.utils import parametrize
from transformers import PreTrainedModel

from halluspan import Detector
from halluspan.detection.adapters import add_weights
from halluspan.detection.backbones import make_encoder, open_backbone, saved_settings, type_table
from halluspan.detection.locating import resolve
from halluspan.detection.marks import type_features
from halluspan.detection.opening import network_of
from halluspan.detection.runtime import best_device, has_fast_bf16

from .recipe import Recipe

LORA_SCALE = 2
# Token types start from nothing, so they learn at this rate whatever the recipe's is. Faster, and the
# model leans on word overlap before it has learnt which words carry the claim.
TYPE_LEARNING_RATE = 7e-4


class _TypeShift(nn.Module):
    """Adds to each token type one learnt vector per fact that it stands for."""

    features: Tensor

    def __init__(self, width: int, scale: float) -> None:
        super().__init__()
        self.register_buffer("features", torch.tensor(type_features()).float() * scale, persistent=False)
        self.vectors = nn.Parameter(torch.zeros(self.features.shape[1], width))

    def forward(self, table: Tensor) -> Tensor:
        with torch.autocast(table.device.type, enabled=False):
            return table + self.features @ self.vectors


class Learner(nn.Module):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.recipe, tuning = recipe, recipe.tuning
        self.settings = recipe.model or saved_settings(resolve(recipe.backbone), recipe.revision)
        if recipe.reader is not None:
            self.settings = replace(self.settings, reader=None)
        device = best_device()
        self.bf16 = tuning.precision == "auto" and has_fast_bf16(device)
        # On a CPU the fused attention kernel's backward pass is slower than the plain one.
        self.network, tokenizer = self._open(attn_implementation="eager" if device == "cpu" else None)
        self.encoder = make_encoder(tokenizer, self.settings)
        if not tuning.dropout:
            _drop_dropout(self.network)
        if tuning.gradient_checkpointing:
            self.network.activation_checkpointing_enable()
        if tuning.lora_rank:
            _add_lora(self.network, tuning.lora_rank)
        self.network.get_input_embeddings().requires_grad_(not tuning.freeze_embeddings)
        if self.settings.marks != "none" and (table := type_table(self.network)) is not None:
            table.requires_grad_(False)
            shift = _TypeShift(table.embedding_dim, TYPE_LEARNING_RATE / tuning.learning_rate)
            parametrize.register_parametrization(table, "weight", shift)
        if self.bf16:
            _skip_casts(self.network)
        # The Trainer reads this to know that a checkpoint lacks the frozen weights on purpose.
        self._keys_to_ignore_on_save = sorted(set(super().state_dict()) - set(self.state_dict()))

    def _open(self, **options: Any) -> tuple[PreTrainedModel, Any]:
        # Seeded, so that the new classifier and separator are the same at every opening.
        recipe = self.recipe
        torch.manual_seed(recipe.seed)
        return open_backbone(
            resolve(recipe.backbone), recipe.revision, self.settings, recipe.layers, **options
        )

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        targets: Tensor,
        weights: Tensor,
        token_type_ids: Tensor | None = None,
    ) -> dict[str, Tensor]:
        types = {} if token_type_ids is None else {"token_type_ids": token_type_ids}
        # Not left to the Trainer, whose choice of precision sticks for the whole process.
        with torch.autocast(input_ids.device.type, torch.bfloat16) if self.bf16 else nullcontext():
            logits = self.network(input_ids=input_ids, attention_mask=attention_mask, **types).logits.float()
        odds = logits[..., 1] - logits[..., 0] - self.settings.lean
        loss = nn.functional.binary_cross_entropy_with_logits(odds, targets, weights, reduction="sum")
        return {"loss": loss / len(input_ids)}

    def state_dict(self, *args: Any, **kwargs: Any) -> Any:
        """Only the weights that learn, which keeps a LoRA checkpoint at a few megabytes."""
        return {name: weight.detach() for name, weight in self.named_parameters() if weight.requires_grad}

    def tie_weights(self) -> None:
        """Called by the Trainer after it loads a checkpoint. Loading in place unties nothing."""

    @torch.no_grad()
    def learnt(self) -> dict[str, Tensor]:
        """What training changed, in the form of an adapter's tensors."""
        found = {}
        for name, weight in self.network.named_parameters():
            if weight.requires_grad:
                module, _, rest = name.partition(".lora_")
                if rest:
                    part, scale = ("down", 1) if rest.startswith("A") else ("up", LORA_SCALE)
                    found[f"{module}.weight.{part}"] = weight * scale
                elif ".parametrizations." in name:
                    module = name.partition(".parametrizations.")[0]
                    found[f"{module}.weight"] = attrgetter(f"{module}.weight")(self.network)
                else:
                    found[name] = weight
        # An adapter is stored in half precision; rounding here makes the scored model the shipped one.
        dtype = torch.float16 if self.recipe.tuning.lora_rank else torch.float32
        return {name: tensor.detach().to("cpu", dtype) for name, tensor in found.items()}

    def export(self) -> tuple[PreTrainedModel, Any]:
        """A stock fp32 model with what was learnt so far, and its tokenizer."""
        model, tokenizer = self._open()
        add_weights(model, self.learnt())
        return model, tokenizer

    def detector(self) -> Detector:
        return Detector(network_of(*self.export()))


def _drop_dropout(network: nn.Module) -> None:
    for module in network.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0.0
        elif isinstance(getattr(module, "dropout", None), float):
            setattr(module, "dropout", 0.0)  # noqa: B010  (umT5's attention keeps a bare rate)


def _add_lora(network: PreTrainedModel, rank: int) -> None:
    modules = network.named_modules()
    targets = [name for name, module in modules if isinstance(module, nn.Linear) and name != "classifier"]
    inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=rank * LORA_SCALE, target_modules=targets), network)
    network.get_submodule("classifier").requires_grad_(True)


def _skip_casts(network: PreTrainedModel) -> None:
    """Keep frozen matrices and activations in bf16, which autocast would convert again at every step."""
    for module in network.modules():
        if isinstance(module, nn.Linear) and not module.weight.requires_grad:
            module.bfloat16()
        elif isinstance(module, LoraLayer):
            module.cast_input_dtype_enabled = False
    if (embeddings := getattr(network.base_model, "embeddings", None)) is not None:
        embeddings.register_forward_hook(lambda module, inputs, output: output.bfloat16())
