import json
import shutil
from importlib.metadata import version

import pytest

from halluspan.cli import invoke, main
from halluspan.commands import release as command
from halluspan.layout import PARTS, file_sha256, read_release, read_results


def release(model, out):
    return main(["release", "--sample", "--model", str(model), "--out", str(out)])


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_manifest_lists_every_file_with_its_provenance(tiny_release, tiny_model):
    manifest = read_release(tiny_release)
    listed = {
        tiny_release / part / name: about["sha256"]
        for part in PARTS
        for name, about in manifest["files"][part].items()
    }
    found = (path for path in tiny_release.glob("*/**/[!.]*") if path.is_file() and path.suffix != ".pyc")
    assert listed == {path: file_sha256(path) for path in found}
    provenance = manifest["provenance"]
    assert provenance["recipe"] == read_results(tiny_model)["training"]["recipe"]
    assert (provenance["seed"], provenance["libraries"]["pyarrow"]) == (0, version("pyarrow"))


def test_a_second_release_has_the_same_bytes_and_keeps_the_users_work(tiny_release, tiny_model, tmp_path):
    out = shutil.copytree(tiny_release, tmp_path / "release")
    (out / "model" / "notes.txt").write_text("Mine.")
    (out / "model" / "README.md").write_text("My card.")
    assert release(tiny_model, out) == 0
    assert read_release(out) == read_release(tiny_release)
    assert (out / "model" / "notes.txt").read_text() == "Mine."
    assert [path.read_text() for path in out.glob("model/README.*.md")] == ["My card."]
    assert list(tmp_path.iterdir()) == [out]


def test_a_release_stopped_after_any_stage_leaves_the_earlier_one(
    tiny_release, tiny_model, tmp_path, monkeypatch
):
    out = shutil.copytree(tiny_release, tmp_path / "release")
    for last in ("build", "evaluate", "space", "cards"):

        def stopping(*words, last=last):
            invoke(*words)
            if words[0] == last:
                raise KeyboardInterrupt

        monkeypatch.setattr(command, "invoke", stopping)
        assert release(tiny_model, out) == 130
        assert contents(out) == contents(tiny_release)
    monkeypatch.undo()
    assert release(tiny_model, out) == 0
    assert contents(out) == contents(tiny_release)


def test_a_recipe_is_trained_and_gets_the_custom_pipeline(tiny_recipe, tmp_path):
    assert main(["release", "--sample", "--recipe", str(tiny_recipe), "--out", str(tmp_path / "out")]) == 0
    config = json.loads((tmp_path / "out" / "model" / "config.json").read_bytes())
    [task] = config["custom_pipelines"].values()
    assert f"{task['impl'].partition('.')[0]}.py" in read_release(tmp_path / "out")["files"]["model"]


@pytest.mark.parametrize(
    ("change", "said", "unsaid"),
    [
        ({"sample": False}, "Mu-SHROOM's human annotators", "tuned on the model-written sample"),
        ({"left_out": ["sample-zh-2"]}, "1 answers were left out", "No record"),
        (None, "No record", "tuned on the model-written sample"),
    ],
)
def test_a_staged_model_keeps_what_is_known_of_its_training(tiny_model, tmp_path, change, said, unsaid):
    model = shutil.copytree(tiny_model, tmp_path / "model")
    results = read_results(model)
    (model / "results.json").unlink()
    if change:
        (model / "results.json").write_text(json.dumps({**results, "data": results["data"] | change}))
    assert release(model, tmp_path / "out") == 0
    card = (tmp_path / "out" / "model" / "README.md").read_text(encoding="utf-8")
    assert said in card
    assert unsaid not in card


def test_a_folder_of_other_files_is_refused(tiny_model, tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("Mine.")
    assert release(tiny_model, tmp_path) == 1
    assert "name a new folder" in capsys.readouterr().err
