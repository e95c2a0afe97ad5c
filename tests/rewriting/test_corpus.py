import json
import random

import pytest

from halluspan import HalluspanError, Rewrite
from halluspan.rewriting.corpus import FIELDS, Entry, read_corpus, write_corpus

ENTRIES = [
    Entry(1, 2, "Who?", Rewrite.from_texts(" A <del> & B\r\n", " A <del> & C\r\n")),
    Entry("zh-7", "p1", "谁？", Rewrite.from_texts("北京\u2028\ud800", "")),
]


@pytest.mark.parametrize(("name", "opening"), [("corpus.json", "["), ("corpus.jsonl", "{")])
def test_round_trip(tmp_path, name, opening):
    write_corpus(tmp_path / name, ENTRIES)
    assert (tmp_path / name).read_text(encoding="utf-8").startswith(opening)
    assert read_corpus(tmp_path / name) == (ENTRIES, [])
    assert tuple(ENTRIES[0].to_fields()) == FIELDS


def test_each_bad_entry_is_listed_and_the_rest_are_read(tmp_path):
    good = ENTRIES[0].to_fields()
    rows = [
        good | {"uid": float("nan")},
        good | {"qid": 1.0},
        good | {"modified_answer": None},
        good | {"original_answer": "x"},
    ]
    path = tmp_path / "corpus.json"
    path.write_text(json.dumps(rows))
    entries, refused = read_corpus(path)
    assert entries == ENTRIES[:1]
    assert refused[:2] == [f"{path}, item 1: no uid", f"{path}, item 3: no modified_answer"]
    assert refused[2].startswith(f"{path}, item 4: original_with_deletions: ")


def test_damaged_files_are_read_or_get_one_line(tmp_path):
    rng, path, outcomes = random.Random(0), tmp_path / "corpus.json", set()
    write_corpus(path, ENTRIES)
    whole = path.read_bytes()
    for _ in range(500):
        at = rng.randrange(len(whole))
        damage = rng.choice(
            [b"<del>", b"</ins>", b"&#0;", b"&#xD800;", b"1e999", b"[", rng.randbytes(1), b""]
        )
        path.write_bytes(whole[:at] + damage + whole[at + rng.randrange(3) :])
        try:
            entries, lines = read_corpus(path)
            outcomes.add(len(entries))
        except HalluspanError as error:
            lines = [str(error)]
            outcomes.add(None)
        assert all(line.startswith(str(path)) and "\n" not in line for line in lines)
    assert outcomes == {None, 1, 2}
