"""From a transformers model to the folder that `Int8Network` opens."""

from pathlib import Path
from typing import Any

from transformers import PreTrainedModel

from halluspan.detection.backbones import make_encoder
from halluspan.detection.settings import Settings
from halluspan.files.atomic import write_json
from halluspan.int8.encoders import write_graph
from halluspan.int8.session import GRAPH, SPECIAL_IDS, TOKENIZER
from halluspan.sample import read_sample


def export(model: PreTrainedModel, tokenizer: Any, settings: Settings, folder: Path) -> None:
    """The model is in fp32 on the CPU. Half of the bundled sample shows how large its activations get."""
    encoder = make_encoder(tokenizer, settings)
    windows = [
        encoder.encode(
            item.evidence if settings.layout == "passages" else item.question,
            item.answer,
            [item.evidence] if number % 4 else [],
        ).windows[0]
        for number, item in enumerate(read_sample()[::2])
    ]
    write_graph(model.eval(), [encoder.pad([one], len(one.ids)) for one in windows], folder / GRAPH)
    encoder.tokenizer.save(str(folder / TOKENIZER), pretty=False)
    write_json(folder / SPECIAL_IDS, [tokenizer.pad_token_id, tokenizer.unk_token_id])
