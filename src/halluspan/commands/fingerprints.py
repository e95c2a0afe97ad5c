"""Digests that tell one run's work from another's. They go by content, never by path or date."""

import hashlib
import json
from pathlib import Path

from halluspan.layout import weights_digest


def fingerprint(*values: object) -> str:
    digest = hashlib.sha256()
    for value in values:
        digest.update(json.dumps([value], default=str).encode())
    return digest.hexdigest()[:32]


def model_fingerprint(origin: tuple[str, str | None] | None) -> str:
    """Of a folder's files, or of the Hub commit that was just loaded."""
    assert origin is not None
    name, revision = origin
    if Path(name).is_dir():
        files = sorted(path for path in Path(name).glob("[!.]*") if path.is_file())
        return fingerprint({path.name: weights_digest(path) for path in files})
    from huggingface_hub import hf_hub_download

    # The cache names a snapshot's folder after its commit.
    config = hf_hub_download(name, "config.json", revision=revision, local_files_only=True)
    return fingerprint(name, Path(config).parent.name)
