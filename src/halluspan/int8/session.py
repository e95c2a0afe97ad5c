"""Run windows through a prepared folder, on every core."""

import json
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from halluspan.detection.encoding import Encoder, Window
from halluspan.detection.network import Output, Vectors
from halluspan.detection.settings import Settings

GRAPH, TOKENIZER, SPECIAL_IDS = "model_int8.onnx", "tokenizer.json", "special_ids.json"


def cores() -> int:
    """Those that this process may use. torchrun shares them out through OMP_NUM_THREADS."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(allowed, int(asked) or allowed) if asked.isdecimal() else allowed


class Int8Network:
    precision = "int8"

    def __init__(self, folder: Path, settings: Settings, weights: Callable[[], tuple[Any, Any]]) -> None:
        self.folder, self.weights, self._cores = folder, weights, cores()
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self.encoder = Encoder(tokenizer, settings, *json.loads((folder / SPECIAL_IDS).read_bytes()))

    def _session(self, threads: int) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # A plan of memory for each length of window would add up.
        options.enable_mem_pattern = False
        options.add_session_config_entry("session.force_spinning_stop", "1")
        return onnxruntime.InferenceSession(self.folder / GRAPH, options, ["CPUExecutionProvider"])

    @cached_property
    def _on_all_cores(self) -> Any:
        return self._session(self._cores)

    @cached_property
    def _on_one_core(self) -> Any:
        return self._session(1) if self._cores > 1 else self._on_all_cores

    def run(self, windows: Iterable[Window], output: Output) -> list[Vectors]:
        """Many windows run side by side, a core each and unpadded, which beats splitting padded batches."""
        rest = iter(windows)
        first = list(islice(rest, 2 * self._cores))
        many = len(first) == 2 * self._cores
        session = self._on_one_core if many else self._on_all_cores

        def one(window: Window) -> Vectors:
            found: Vectors = session.run([output], self.encoder.pad([window], len(window.ids)))[0][0]
            # A copy, since onnxruntime's own array would hold on to a block of its working memory.
            return found.copy()

        if not many:
            return list(map(one, first))
        pool = ThreadPoolExecutor(self._cores)
        try:
            return list(pool.map(one, chain(first, rest)))
        finally:
            pool.shutdown(cancel_futures=True)
