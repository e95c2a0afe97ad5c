"""Sources for the tests: a tiny model-written mirror, a loopback server, and stand-in rewrites."""

import json
import random
import tarfile
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from halluspan.rewriting.corpus import Entry
from halluspan.rewriting.rewrite import Rewrite
from halluspan.sources.manifest import checksum

TEST_FILE = "splits/test_labeled/v1/zh.jsonl"
ZH_TEST = "mu-shroom/splits/test_labeled/v1/mushroom.zh-tst.v1.extra.jsonl"


def read_jsonl(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else "".join(json.dumps(row) + "\n" for row in content)
    path.write_bytes(text.encode())


def labelled(name, question, answer, start, end, **more):
    return {
        "id": name,
        "lang": name.split("-")[1].upper(),
        "model_input": question,
        "model_output_text": answer,
        "model_id": "tiny",
        "soft_labels": [{"start": start, "end": end, "prob": 1.0}],
        "hard_labels": [[start, end]],
        "model_output_tokens": ["a", "b"],
        "model_output_logits": [0.5, 1.5],
        "wikipedia_url": f"https://example.org/{name}",
        "annotations": {"one": [[start, end]], "two": [[start, end]]},
        **more,
    }


def tiny_mirror(root):
    """One row for each quirk of the real files."""
    raw = {"one": [[3, 3], [9, 99]], "two": [[9, 13]]}
    literals = {"model_output_tokens": "['É', \"l'any\"]", "model_output_logits": "[0.25, -1.0]"}
    unlabelled = {"model_input": "When? ", "model_output_text": "Never.", "model_id": "tiny"}
    unlabelled |= {"model_output_tokens": ["Never", "."], "model_output_logits": [1.0]}
    sentence = {
        "human_evidence": ["NA", "The bridge opened in 1932."],
        "auto_evidence": [["Buy tickets.", "Opened in March 1932."]],
        "stance_claim_autoEvid": [["irrelevant", "refute"]],
    }
    checked = {
        "prompt": "When?",
        "response": "In 1930.",
        "revised_response": "In 1932.",
        "sentences": {"s": sentence},
    }
    files = {
        "mu-shroom/splits/val/v2/en.jsonl": [
            labelled("val-en-1", "When?", "It is in 1990", 9, 13, annotations=raw)
        ],
        "mu-shroom/splits/test_labeled/v1/ca.jsonl": [
            labelled("tst-ca-1", "Quan?", "L'any <s> 1990", 10, 14, **literals)
        ],
        f"mu-shroom/{TEST_FILE}": [
            labelled("tst-zh-1", "塔有多高？", "\n塔高300米。\n\n建于1990年。 ", 3, 6),
            labelled("tst-zh-2", "桥在哪里？", "桥在上海。", 2, 4),
        ],
        "mu-shroom/splits/train/v1/en.jsonl": [{**unlabelled, "lang": "EN"}, {**unlabelled, "lang": "en"}],
        "ucsc-contexts/data/val-en-1.context.txt": "It was in 1985.\r\n",
        "ucsc-contexts/data/tst-zh-1.context.txt": "塔高200米。",
        "factcheck-bench/bench.jsonl": [checked],
    }
    for name, content in files.items():
        write(root / name, content)
    return root


def write_manifest(path, mirror, url, optional=()):
    """List the mirror as it is now. Evidence and rewrites come as archives, as they do from their homes."""
    sources = {
        name: (
            f"{name}/",
            [p.relative_to(mirror / name).as_posix() for p in (mirror / name).rglob("*.jsonl")],
        )
        for name in ("mu-shroom", "factcheck-bench")
    }
    sources["mu-shroom"][1].extend(optional)
    sources["ucsc-contexts"] = ("ucsc-contexts.tar.gz", ["data/*.context.txt"])
    sources["hallucination-rewriting"] = ("hallucination-rewriting.tar.gz", ["**/*.json*"])
    lines = []
    for name, (where, patterns) in sources.items():
        about = dict.fromkeys(("home", "commit", "licence", "credit", "citation"), "unknown")
        about |= {
            "title": name.title(),
            "url": f"{url}/{where}",
            "redistribute": True,
            "optional": list(optional),
        }
        lines += [
            f"[{name}]",
            *(f"{key} = {json.dumps(value)}" for key, value in about.items()),
            f"[{name}.files]",
        ]
        for pattern in sorted(patterns):
            found = [] if name == "hallucination-rewriting" else list((mirror / name).glob(pattern))
            lines.append(f'"{pattern}" = "{checksum(mirror / name, found) if found else ""}"')
    write(path, "\n".join(lines))
    return path


def archive(folder):
    with tarfile.open(f"{folder}.tar.gz", "w:gz") as tar:
        tar.add(folder, f"{folder.name}-main")


@contextmanager
def serve(folder):
    """Yield the folder's address, and the list of paths asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


def stand_in(rows, per_answer=4):
    """Rewrites in the study's design, replacing the spans that Mu-SHROOM's annotators marked by filler.

    As after a word processor, answers lose their outer white space and their empty lines.
    """
    rng = random.Random(0)
    entries = []
    for index, row in enumerate(rows):
        text, markings = row["model_output_text"], list(row["annotations"].values())
        first, last = len(text) - len(text.lstrip()), len(text.rstrip())
        for turn in range(per_answer):
            marked = {at for start, end in markings[turn % len(markings)] for at in range(start, end)}
            segments = []
            for at in range(first, last):
                if text[at] != "\n" or text[at - 1] != "\n":
                    segments.append(("deleted" if at in marked else "kept", text[at]))
                    if at in marked and at + 1 not in marked:
                        segments.append(("inserted", "某" * rng.randrange(6)))
            uid = index // 15 * per_answer + turn + 1
            entries.append(Entry(1000 - index, uid, row["model_input"], Rewrite.from_segments(segments)))
    return entries
