import ast
import json
import shutil
from types import SimpleNamespace

import datasets
import huggingface_hub.constants
import numpy as np
import pytest
from mirrors import (
    TEST_FILE,
    ZH_TEST,
    archive,
    read_jsonl,
    serve,
    stand_in,
    tiny_mirror,
    write,
    write_manifest,
)

from halluspan.cli import main
from halluspan.records import fold_of
from halluspan.rewriting.corpus import FIELDS, Entry, write_corpus
from halluspan.rewriting.rewrite import Rewrite
from halluspan.sample import NOTICE

TOWER = Entry(
    7, 1, "塔有多高？", Rewrite.from_texts("塔高300米。\n建于1990年。", "塔高200米。\n建于1990年。")
)


@pytest.fixture(autouse=True)
def caches(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "datasets")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)


@pytest.fixture
def kit(tmp_path):
    mirror, out = tiny_mirror(tmp_path / "mirror"), tmp_path / "out"
    archive(mirror / "ucsc-contexts")
    with serve(mirror) as (url, asked):

        def pin(**options):
            return write_manifest(tmp_path / "manifest.toml", mirror, url, **options)

        def download(*more):
            return main(["build", "--manifest", str(manifest), "--out", str(out), *map(str, more)])

        def build(*more):
            return download("--sources", mirror, *more)

        manifest = pin()
        yield SimpleNamespace(mirror=mirror, out=out, asked=asked, pin=pin, download=download, build=build)


def load(folder, config=None, split="test", **options):
    return list(datasets.load_dataset(str(folder), config, split=split, **options))


def described(folder):
    return json.loads((folder / "build.json").read_bytes())


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_quirks_of_the_files_are_handled(kit):
    assert kit.build() == 0
    splits = datasets.load_dataset(str(kit.out))
    [english], catalan, unlabelled = splits["validation"], splits["test"][0], list(splits["train_unlabeled"])
    assert (catalan["model_output_tokens"], catalan["model_output_logits"]) == (["É", "l'any"], [0.25, -1.0])
    assert catalan["logits_aligned"] and catalan["evidence"] is None
    assert [one["labels"] for one in english["annotations"]] == [[[9, 13]], [[9, 13]]]
    assert [(row["id"], row["lang"]) for row in unlabelled] == [("train-en-1", "en"), ("train-en-2", "en")]
    for row in unlabelled:
        assert (row["fold"], row["evidence"]) == (english["fold"], "It was in 1985.\r\n")
        assert row["hard_labels"] is None and not row["logits_aligned"]
    assert [row["id"] for row in load(kit.out, "mushroom_zh", streaming=True)] == ["tst-zh-1", "tst-zh-2"]
    assert not kit.asked


def test_factcheck_rows_have_edits_and_relevant_evidence(kit):
    kit.build()
    [row] = load(kit.out, "factcheck_rewrites")
    assert (row["original_with_deletions"], row["deletions"]) == ("In <del>1930</del>.", [[3, 7]])
    assert row["token_labels"] == [0, 0, 0, 1, 1, 1, 1, 0]
    assert row["evidence"] == "The bridge opened in 1932.\n\nOpened in March 1932."


def test_same_sources_give_the_same_bytes_and_no_local_path(kit, tmp_path):
    write_corpus(tmp_path / "own.json", [TOWER])
    kit.build("--rewrites", tmp_path / "own.json")
    first = contents(kit.out)
    shutil.rmtree(kit.out)
    kit.download("--rewrites", tmp_path / "own.json")
    assert contents(kit.out) == first
    assert not any(str(tmp_path).encode() in content for content in first.values())


@pytest.mark.parametrize("streaming", [False, True])
def test_a_rebuilt_folder_loads_the_new_rows(kit, tmp_path, streaming):
    write_corpus(tmp_path / "own.json", [TOWER])
    kit.build("--rewrites", tmp_path / "own.json")
    assert load(kit.out, streaming=streaming)[-1]["model_output_text"] == "桥在上海。"
    path = kit.mirror / "mu-shroom" / TEST_FILE
    write(
        path,
        [
            {**row, "model_output_text": row["model_output_text"].replace("上海", "南京")}
            for row in read_jsonl(path)
        ],
    )
    kit.pin()
    kit.build()
    assert load(kit.out, streaming=streaming)[-1]["model_output_text"] == "桥在南京。"
    assert not (kit.out / "data/rewrites").exists()


def test_an_altered_or_partial_mirror_needs_unverified(kit, capsys):
    path = kit.mirror / "mu-shroom" / TEST_FILE
    write(path, read_jsonl(path)[:1])
    shutil.rmtree(kit.mirror / "factcheck-bench")
    assert kit.build() == 1
    assert "does not match its checksum" in capsys.readouterr().err
    assert kit.build("--unverified") == 0
    card = (kit.out / "README.md").read_text(encoding="utf-8")
    assert "differs from the published file" in card and "Factcheck-Bench is not in the mirror" in card


def test_a_folder_of_other_work_is_not_replaced(kit):
    write(kit.out / "thesis.txt", "mine")
    assert kit.build() == 1
    assert list(contents(kit.out).values()) == [b"mine"]


@pytest.mark.parametrize("text", ["[a", "a = 1", "[mu-shroom]\ntitle = 'x'", ""])
def test_a_bad_manifest_gets_one_line(kit, capsys, text):
    write(kit.pin(), text)
    assert kit.build() == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "manifest.toml" in line


def test_downloads_are_cached_and_a_damaged_copy_is_fetched_again(kit, tmp_path):
    assert kit.download() == 0
    first = contents(kit.out)
    kit.asked.clear()
    next((tmp_path / "assets").rglob("zh.jsonl")).write_text("damaged")
    assert kit.download() == 0
    assert kit.asked == [f"/mu-shroom/{TEST_FILE}", "/hallucination-rewriting.tar.gz"]
    assert contents(kit.out) == first


def other_archive(path):
    write(path.parent / "ucsc-contexts/data/extra.context.txt", "more")
    archive(path.parent / "ucsc-contexts")


@pytest.mark.parametrize(
    ("name", "damage", "title"),
    [
        (f"mu-shroom/{TEST_FILE}", lambda path: path.unlink(), "Mu-Shroom"),
        (f"mu-shroom/{TEST_FILE}", lambda path: path.write_text("<html>"), "Mu-Shroom"),
        ("factcheck-bench/bench.jsonl", lambda path: path.unlink(), "Factcheck-Bench"),
        ("ucsc-contexts.tar.gz", lambda path: path.write_bytes(path.read_bytes()[:60]), "Ucsc-Contexts"),
        ("ucsc-contexts.tar.gz", other_archive, "Ucsc-Contexts"),
    ],
)
def test_a_failed_download_names_its_source_and_keeps_the_last_build(kit, capsys, name, damage, title):
    kit.build()
    before, sound = contents(kit.out), (kit.mirror / name).read_bytes()
    damage(kit.mirror / name)
    assert kit.download() == 1
    [line] = capsys.readouterr().err.splitlines()
    assert title in line and "--sources DIR" in line
    assert contents(kit.out) == before
    (kit.mirror / name).write_bytes(sound)
    assert kit.download() == 0


def test_absent_optional_sources_are_noted_in_summary_and_card(kit, capsys):
    kit.pin(optional=["splits/train/v1/fr.jsonl"])
    assert kit.download() == 0
    for text in (capsys.readouterr().out, (kit.out / "README.md").read_text(encoding="utf-8")):
        assert "fr.jsonl is absent" in text and "rewriting corpus was not available" in text
    assert described(kit.out)["rewrites"] is None


@pytest.mark.parametrize("how", ["build", "download"])
def test_the_corpus_is_found_by_its_fields(kit, how):
    home = kit.mirror / "hallucination-rewriting"
    write(home / "package.json", '{"name": "scripts"}')
    write(home / "settings.json", "// not JSON")
    archive(home)
    assert getattr(kit, how)() == 0
    assert described(kit.out)["rewrites"] is None
    shutil.rmtree(kit.out.parent / "assets", ignore_errors=True)
    write_corpus(home / "deep/数据.json", [TOWER])
    write(home / "cut.json", json.dumps([TOWER.to_fields()])[:-5])
    archive(home)
    assert getattr(kit, how)() == 0
    build = described(kit.out)
    assert (build["rewrites"]["origin"], build["rewrites"]["entries"]) == ("published", 1)
    assert [line.split(",")[0] for line in build["rewrites"]["refused"]] == ["cut.json"]
    assert "hallucination-rewriting" in build["configs"]["aligned"]["sources"]


def test_local_rewrites_are_aligned_listed_and_not_credited_to_the_paper(kit, tmp_path, capsys):
    both = Rewrite.from_texts("塔高300米。\r\n建于1990年。", "塔高200米。\r\n建于1985年。")
    foreign = Entry("own", "ann", "Who?", Rewrite.from_texts("Bo did.", "Al did."))
    rows = [entry.to_fields() for entry in (TOWER, Entry(7, 2, " 塔有多高？", both), foreign, TOWER)]
    rows.append({**rows[0], "uid": 3, "original_with_deletions": "<del>other</del>"})
    rows.append({**rows[0], "uid": 4, "question": "\ud800"})
    write(tmp_path / "own.jsonl", rows)
    assert kit.build("--rewrites", tmp_path / "own.jsonl") == 0

    build, printed = described(kit.out), capsys.readouterr().out
    listed = [build["rewrites"][kind] for kind in ("refused", "unmatched", "repeated")]
    assert [len(lines) for lines in listed] == [2, 1, 1]
    assert all(line in printed for lines in listed for line in lines)
    assert build["rewrites"]["origin"] == "local"
    assert "hallucination-rewriting" not in json.dumps(build) and str(tmp_path) not in json.dumps(build)

    first, _, own = load(kit.out, "rewrites")
    assert (first["id"], first["deletions"], first["mushroom_deletions"]) == ("tst-zh-1", [[2, 5]], [[3, 6]])
    assert (own["id"], own["qid"], own["deletions"], own["fold"]) == (None, "own", [[0, 2]], fold_of("Who?"))
    [row] = load(kit.out, "aligned")
    marked = [
        (row["model_output_text"][s["start"] : s["end"]], s["prob"]) for s in row["rewrite_soft_labels"]
    ]
    assert marked == [("300", 1.0), ("1990", 0.5)]
    assert (row["rewrite_hard_labels_50"], row["rewrite_hard_labels_75"]) == ([[3, 6], [12, 16]], [[3, 6]])
    assert (row["agreement"], row["rewrite_agreement"]) == (1, pytest.approx(1 - 4 / len(row["tokens"])))
    assert (row["evidence"], row["revised_texts"]) == ("塔高200米。", [TOWER.rewrite.revised, both.revised])


def test_a_file_with_no_readable_rewrite_stops_the_build(kit, tmp_path, capsys):
    write(tmp_path / "own.jsonl", [{"answer": "x"}])
    assert kit.build("--rewrites", tmp_path / "own.jsonl") == 1
    assert "no rewrite could be read" in capsys.readouterr().err and not kit.out.exists()


def test_the_sample_says_what_it_is(tmp_path, capsys):
    out = tmp_path / "out"
    assert main(["build", "--sample", "--out", str(out)]) == 0
    assert NOTICE in capsys.readouterr().out and NOTICE in (out / "README.md").read_text(encoding="utf-8")
    assert all(NOTICE in row["uid"] and row["id"] for row in load(out, "rewrites"))
    assert all(NOTICE in row["rewrite_annotations"][0]["annotator_id"] for row in load(out, "aligned"))


@pytest.fixture(scope="module")
def real(shared_data, tmp_path_factory):
    out = tmp_path_factory.mktemp("real") / "dataset"
    assert main(["build", "--sources", str(shared_data), "--out", str(out)]) == 0
    return out


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize(
    ("split", "folder", "size"), [("validation", "val", 499), ("test", "test_labeled", 1902)]
)
def test_every_labelled_row_equals_upstream(real, shared_data, streaming, split, folder, size):
    paths = (shared_data / "mu-shroom/splits" / folder).rglob("*.jsonl")
    upstream = {row["id"]: row for path in paths for row in read_jsonl(path)}
    rows = load(real, split=split, streaming=streaming)
    assert len(rows) == len({row["id"] for row in rows}) == len(upstream) == size
    for row in rows:
        given, length = upstream[row["id"]], len(row["model_output_text"])
        for name in (
            "model_input",
            "model_output_text",
            "model_id",
            "soft_labels",
            "hard_labels",
            "wikipedia_url",
        ):
            assert row[name] == given[name]
        for name in ("model_output_tokens", "model_output_logits"):
            assert row[name] == (ast.literal_eval(given[name]) if row["lang"] == "ca" else given[name])
        assert row["lang"] == given["lang"].lower() and row["evidence"]
        assert [one["annotator_id"] for one in row["annotations"]] == list(given["annotations"])
        assert all(0 <= s < e <= length for one in row["annotations"] for s, e in one["labels"])
    assert sum(not row["logits_aligned"] for row in rows) == (107 + 28 if split == "test" else 0)


def test_real_unlabelled_rows_share_their_questions_folds(real):
    splits = datasets.load_dataset(str(real))
    folds = {row["model_input"].strip(): row["fold"] for row in splits["validation"]}
    rows = list(splits["train_unlabeled"])
    assert len({row["id"] for row in rows}) == 1501
    assert all(row["fold"] == folds[row["model_input"].strip()] and row["evidence"] for row in rows)
    assert sum(not row["logits_aligned"] for row in rows) == 459


def test_every_factcheck_answer_loads(real, shared_data):
    upstream = read_jsonl(shared_data / "factcheck-bench/factcheck-GPT-benchmark.jsonl")
    rows = load(real, "factcheck_rewrites")
    texts = [(row["question"], row["original_answer"], row["modified_answer"]) for row in rows]
    assert texts == [(row["prompt"], row["response"], row["revised_response"]) for row in upstream]
    assert (len(rows), sum(bool(row["deletions"] or row["insertions"]) for row in rows)) == (94, 61)


def test_a_full_size_stand_in_loads_from_its_archive(kit, shared_data):
    chinese = read_jsonl(shared_data / ZH_TEST)
    entries = stand_in(chinese)
    write(kit.mirror / "mu-shroom" / TEST_FILE, chinese)
    write_corpus(kit.mirror / "hallucination-rewriting/data/all.json", entries)
    archive(kit.mirror / "hallucination-rewriting")
    kit.pin()
    assert kit.download() == 0
    rows = load(kit.out, "rewrites")
    assert [{name: row[name] for name in FIELDS} for row in rows] == [entry.to_fields() for entry in entries]
    assert [row["id"] for row in rows] == [row["id"] for row in chinese for _ in range(4)]
    for row, given in zip(load(kit.out, "aligned"), chinese, strict=True):
        text = given["model_output_text"]
        assert (row["model_output_text"], row["soft_labels"]) == (text, given["soft_labels"])
        markings = list(given["annotations"].values())[:4]
        shares = [np.mean([any(s <= at < e for s, e in one) for one in markings]) for at in range(len(text))]
        assert all(
            row["rewrite_token_probs"][at] == shares[at] for at, c in enumerate(text) if not c.isspace()
        )
