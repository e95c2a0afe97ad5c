import pytest

from halluspan import HalluspanError
from halluspan.files.atomic import new_folder, write_jsonl


def fill(path, *names):
    with new_folder(path, "marker") as folder:
        for name in ("marker", *names):
            (folder / name).write_text(name)


def test_a_failed_write_leaves_the_old_file_and_no_scraps(tmp_path):
    path = tmp_path / "out.jsonl"
    write_jsonl(path, [{"a": "\ud800他"}])
    with pytest.raises(ZeroDivisionError):
        write_jsonl(path, ({"a": 1 / n} for n in (1, 0)))
    assert path.read_text(encoding="utf-8") == '{"a": "\\ud800他"}\n'
    assert list(tmp_path.iterdir()) == [path]


def test_rewriting_a_folder_drops_our_old_files_and_keeps_the_users(tmp_path):
    fill(tmp_path / "out", "old")
    (tmp_path / "out" / "notes.txt").write_text("mine")
    for _ in range(2):
        fill(tmp_path / "out", "new")
    assert {p.name for p in (tmp_path / "out").glob("[!.]*")} == {"marker", "new", "notes.txt"}


def test_a_folder_that_is_not_ours_is_refused(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(HalluspanError, match="did not write"):
        fill(tmp_path)
    assert (tmp_path / "thesis.tex").read_text() == "mine"
