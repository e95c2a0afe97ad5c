"""What a figure was measured on."""

import sys
from importlib.metadata import version
from typing import Any

LIBRARIES = (
    "torch",
    "transformers",
    "tokenizers",
    "peft",
    "datasets",
    "huggingface_hub",
    "pyarrow",
    "onnxruntime",
)


def describe_machine() -> dict[str, Any]:
    import torch

    from halluspan.detection.runtime import best_device, has_fast_bf16

    device, found = best_device(), torch.cpu.get_capabilities()
    return {
        "device": torch.cuda.get_device_name() if device == "cuda" else device,
        "processor": str(found.get("cpu_name", "")),
        "threads": torch.get_num_threads(),
        "bf16": has_fast_bf16(device),
        "vnni": any(found.get(name) for name in ("avx512_vnni", "avx_vnni")),
        "libraries": {name: version(name) for name in LIBRARIES},
    }


def peak_memory_gb() -> float | None:
    """The most memory that this process has held; None on Windows, which does not say."""
    if sys.platform == "win32":
        return None
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9, 2)
