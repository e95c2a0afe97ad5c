"""How long a visitor waits for the Space: each answer of the model-written sample alone, then 20 at once.

python benchmarks/space_speed.py [--model MODEL] --out FILE.json
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import perf_counter

import numpy as np
from gradio_client import Client

from halluspan.files.atomic import write_json
from halluspan.machine import describe_machine
from halluspan.sample import Item, read_sample
from halluspan.space.app import launch
from halluspan.space.content import open_content
from halluspan.space.settings import Place

VISITORS = 20


def wait(client: Client, item: Item, endpoint: str = "detect") -> float:
    started = perf_counter()
    client.predict(item.question, item.answer, item.evidence, api_name=f"/{endpoint}")
    return perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="base")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    content, items = open_content(Place(args.model), None), read_sample()
    app = launch(content)
    clients = [Client(app.local_url, verbose=False, analytics_enabled=False) for _ in range(VISITORS)]
    waits = {name: [wait(clients[0], item, name) for item in items] for name in ("detect", "rewrite")}
    with ThreadPoolExecutor(VISITORS) as pool:
        waits[f"detect_among_{VISITORS}"] = list(pool.map(wait, clients, items))
    app.close(verbose=False)
    seconds = {name: {"median": float(np.median(one)), "longest": max(one)} for name, one in waits.items()}
    write_json(args.out, {"model": content.name, "seconds": seconds, "machine": describe_machine()})
    for name, one in seconds.items():
        print(f"{name}: median {one['median']:.2f} s, longest {one['longest']:.2f} s")


if __name__ == "__main__":
    main()
