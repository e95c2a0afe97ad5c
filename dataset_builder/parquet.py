"""Configs as Parquet files, with the card metadata that lets stock `load_dataset` open them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from halluspan.sources.manifest import checksum

RANGES = pa.list_(pa.list_(pa.int64()))
SOFT_LABELS = pa.list_(pa.struct({"start": pa.int64(), "end": pa.int64(), "prob": pa.float64()}))
ANNOTATIONS = pa.list_(pa.struct({"annotator_id": pa.string(), "labels": RANGES}))
ROWS_PER_GROUP = 1000


@dataclass(frozen=True)
class Shard:
    """One file. Several configs may list the same one."""

    folder: str
    split: str
    table: pa.Table

    @property
    def path(self) -> str:
        return f"data/{self.folder}/{self.split}.parquet"


@dataclass(frozen=True)
class Config:
    name: str
    shards: list[Shard]

    def sizes(self) -> dict[str, int]:
        sizes: dict[str, int] = {}
        for shard in self.shards:
            sizes[shard.split] = sizes.get(shard.split, 0) + len(shard.table)
        return sizes

    def languages(self) -> list[str]:
        return sorted({lang for shard in self.shards for lang in shard.table["lang"].to_pylist() if lang})


def write_configs(configs: Sequence[Config], folder: Path) -> list[dict[str, Any]]:
    """Write every shard, and return the card's `configs:` entry. The first config is the default."""
    for path, shard in {shard.path: shard for config in configs for shard in config.shards}.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(shard.table, folder / path, compression="zstd", row_group_size=ROWS_PER_GROUP)
    return [
        {
            "config_name": config.name,
            # `load_dataset` keys its cache on this entry, not on the files: without the checksum,
            # a rebuilt folder would load the old rows.
            "description": f"sha256:{checksum(folder, [folder / shard.path for shard in config.shards])}",
            **({"default": True} if config is configs[0] else {}),
            "data_files": [
                {"split": split, "path": [shard.path for shard in config.shards if shard.split == split]}
                for split in config.sizes()
            ],
        }
        for config in configs
    ]
