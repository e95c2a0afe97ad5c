import copy
import json
import shutil
from itertools import count

import pytest
from hub_server import NAMESPACE, READ_TOKEN, TOKEN, RefusedError

from halluspan.cli import main
from halluspan.layout import PARTS, read_release
from halluspan.model_cards import hub as publishing
from halluspan.model_cards.hub import RECORD
from halluspan.rewriting.corpus import Entry
from halluspan.rewriting.rewrite import Rewrite

REPO = f"{NAMESPACE}/halluspan-sample"


def publish(release, *options):
    return main(["publish", str(release), "--namespace", NAMESPACE, *options])


def edit_card(release, part, line="Edited."):
    card = release / part / "README.md"
    card.write_text(f"{card.read_text()}\n{line}\n")


def commits(hub):
    """How many each repository has, beyond the one that the Hub starts it with."""
    return [len(hub.repos[part, REPO].commits) - 1 for part in PARTS]


def rebuild(release, *options):
    assert main(["build", "--sample", *options, "--out", str(release / "dataset")]) == 0
    assert main(["cards", str(release)]) == 0


@pytest.fixture
def with_local_rewrites(release, tmp_path):
    """Its rewrite matches no answer, so it also has no `aligned` config."""
    path = tmp_path / "mine.jsonl"
    path.write_text(json.dumps(Entry(1, 1, "When?", Rewrite.from_texts("In 1990.", "In 1991.")).to_fields()))
    rebuild(release, "--rewrites", str(path))
    return release


@pytest.fixture
def waits(monkeypatch):
    slept = []
    monkeypatch.setattr(publishing, "sleep", slept.append)
    return slept


def test_three_private_repositories_get_one_tagged_commit_each_and_point_at_each_other(hub, release):
    assert publish(release) == 0
    assert commits(hub) == [1, 1, 1]
    repos = {part: hub.repos[part, REPO] for part in PARTS}
    for repo in repos.values():
        assert repo.private
        assert repo.tags == {f"v{read_release(release)['version']}": repo.head}
        assert REPO.encode() in repo.files["README.md"]
        assert b"NAMESPACE" not in repo.files["README.md"]
    assert json.loads(repos["space"].files["space.json"]) == {
        "format": 1,
        **{part: {"repo": REPO, "revision": repos[part].head} for part in ("model", "dataset")},
    }

    before = copy.deepcopy(hub.repos)
    assert publish(release) == 0
    assert hub.repos == before


def test_only_the_manifests_files_go_and_they_name_no_local_path(hub, release, tmp_path_factory):
    for name in ("model/checkpoint-9/optimizer.pt", "dataset/participants.csv", "space/.env"):
        (release / name).parent.mkdir(exist_ok=True)
        (release / name).write_text("private")
    assert main(["cards", str(release)]) == 0
    assert publish(release) == 0
    for part, listed in read_release(release)["files"].items():
        files = hub.repos[part, REPO].files
        assert files.keys() == {*listed, RECORD, ".gitattributes"}
        assert b"private" not in files.values()
        for secret in (str(tmp_path_factory.getbasetemp()), TOKEN):
            assert not [name for name, content in files.items() if secret.encode() in content]


def test_a_change_gets_a_new_tag_and_repins_the_space(hub, release):
    assert publish(release, "--version", "v2.0") == 0
    first = hub.repos["model", REPO].head
    edit_card(release, "model")
    assert publish(release, "--version", "2.0") == 0
    assert commits(hub) == [1, 2, 2]
    model = hub.repos["model", REPO]
    assert model.tags == {"v2.0": first, "v2.0.post1": model.head}
    assert b"Edited." in model.files["README.md"]
    assert all(repo.tags["v2.0.post1"] == repo.head for repo in hub.repos.values())
    assert model.head.encode() in hub.repos["space", REPO].files["space.json"]


def test_weights_replaced_on_the_hub_are_put_back(hub, release):
    assert publish(release) == 0
    model = hub.repos["model", REPO]
    weights = model.files["model.safetensors"]
    model.commit({**model.files, "model.safetensors": weights[::-1]})
    assert publish(release) == 0
    assert model.files["model.safetensors"] == weights


def test_only_files_that_it_published_are_deleted(hub, with_local_rewrites):
    rebuilt = shutil.copytree(with_local_rewrites, with_local_rewrites.with_name("whole"))
    rebuild(rebuilt)
    assert publish(rebuilt) == 0
    dataset = hub.repos["dataset", REPO]
    assert "data/aligned/test.parquet" in dataset.files
    dataset.commit({**dataset.files, "data/notes.txt": b"theirs"})
    assert publish(with_local_rewrites) == 0
    assert "data/aligned/test.parquet" not in dataset.files
    assert dataset.files["data/notes.txt"] == b"theirs"


def test_a_dry_run_lists_files_sizes_and_licences_and_needs_no_hub(
    hub, with_local_rewrites, capsys, monkeypatch
):
    monkeypatch.setenv("HF_TOKEN", "")
    assert publish(with_local_rewrites, "--dry-run") == 0
    shown = capsys.readouterr().out
    assert all(
        name in shown for files in read_release(with_local_rewrites)["files"].values() for name in files
    )
    assert all(
        words in shown for words in (" kB", "Apache-2.0", "only with --allow local-rewrites", "private")
    )
    assert hub.requests == []


def test_unlicensed_data_goes_public_only_by_name(hub, with_local_rewrites, capsys):
    assert publish(with_local_rewrites, "--public") == 1
    assert publish(with_local_rewrites, "--public", "--allow", "mu-shroom") == 1
    assert capsys.readouterr().err.count("--allow local-rewrites") == 2
    assert hub.requests == []
    assert publish(with_local_rewrites, "--public", "--allow", "local-rewrites") == 0
    assert not any(repo.private for repo in hub.repos.values())


def test_unlicensed_data_in_a_private_history_also_needs_naming(hub, with_local_rewrites, capsys):
    assert publish(with_local_rewrites) == 0
    rebuild(with_local_rewrites)
    assert publish(with_local_rewrites) == 0
    assert publish(with_local_rewrites, "--public") == 1
    assert "the history of the dataset" in capsys.readouterr().err
    assert all(repo.private for repo in hub.repos.values())
    assert publish(with_local_rewrites, "--public", "--allow", "local-rewrites") == 0
    assert not any(repo.private for repo in hub.repos.values())


@pytest.mark.parametrize(
    ("private", "files", "options", "message"),
    [
        (False, {}, [], "is public; pass --public"),
        (True, {"app.py": b"theirs"}, [], "app.py that halluspan did not publish"),
        (True, {"notes.txt": b"theirs"}, ["--public"], "notes.txt, which halluspan did not publish"),
    ],
)
def test_an_existing_repository_is_not_exposed_or_overwritten(
    hub, release, capsys, private, files, options, message
):
    hub.add("space", REPO, private, files)
    before = copy.deepcopy(hub.repos)
    assert publish(release, *options) == 1
    assert message in capsys.readouterr().err
    assert hub.repos == before


def test_a_run_stopped_at_any_write_leaves_the_earlier_version_and_is_finished_by_another(hub, release):
    assert publish(release, "--version", "1") == 0
    earlier = copy.deepcopy(hub.repos)
    for part in PARTS:
        edit_card(release, part)
    for stop in count():
        hub.repos, writes = copy.deepcopy(earlier), count()

        def stopping(method, path, stop=stop, writes=writes):
            if ("/commit/" in path or "/tag/" in path) and next(writes) >= stop:
                raise RefusedError(418)

        hub.before = stopping
        if publish(release, "--version", "1") == 0:
            break
        for key, repo in hub.repos.items():
            assert repo.commits[repo.tags["v1"]] == earlier[key].files
        hub.before = lambda method, path: None
        assert publish(release, "--version", "1") == 0
        assert commits(hub) == [2, 2, 2]
        assert all(repo.tags.keys() == {"v1", "v1.post1"} for repo in hub.repos.values())
    assert stop == 6


@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("step", ["/repos/create", "/commit/", "/tag/"])
def test_a_passing_failure_is_retried_and_nothing_is_done_twice(hub, release, waits, moment, step):
    failures = [RefusedError(503), RefusedError(429, **{"Retry-After": "20"})][
        : 1 if moment == "after" else 2
    ]
    expected = [20, 4][: len(failures)] if moment == "before" else [1]

    def failing(method, path):
        if step in path and failures:
            raise failures.pop()

    setattr(hub, moment, failing)
    assert publish(release) == 0
    assert waits == expected
    assert commits(hub) == [1, 1, 1]
    assert all(len(repo.tags) == 1 for repo in hub.repos.values())


@pytest.mark.parametrize(
    ("status", "headers", "retries", "message"),
    [
        (500, {}, 3, "run the same command again"),
        (429, {"RateLimit": '"api";r=0;t=9000'}, 0, "wait a few minutes"),
        (402, {}, 0, "paid plan"),
    ],
)
def test_a_lasting_failure_of_the_space_leaves_the_others_finished(
    hub, release, waits, capsys, status, headers, retries, message
):
    def failing(method, path):
        if path == "/api/repos/create" and len(hub.repos) == 2:
            raise RefusedError(status, **headers)

    hub.before = failing
    assert publish(release) == 1
    last = capsys.readouterr().err.splitlines()[-1]
    assert f"the space {REPO}: the Hub answered {status}" in last
    assert message in last
    assert len(waits) == retries
    assert [list(repo.tags.values()) for repo in hub.repos.values()] == [[r.head] for r in hub.repos.values()]


@pytest.mark.parametrize(
    ("token", "options", "message"),
    [
        ("", [], "no Hub token"),
        ("expired", [], "the token was refused"),
        (READ_TOKEN, [], "may not write there"),
        (TOKEN, ["--namespace", "another"], "check --namespace"),
        (TOKEN, ["--namespace", "two words"], "is not a Hub id"),
        (TOKEN, ["--version", "1 2"], "expected something like"),
    ],
)
def test_a_wrong_token_or_name_gets_the_next_step(hub, release, capsys, monkeypatch, token, options, message):
    monkeypatch.setenv("HF_TOKEN", token)
    assert publish(release, *options) == 1
    assert message in capsys.readouterr().err
    assert hub.repos == {}


def test_the_hubs_objection_to_a_card_is_shown(release, capsys):
    (release / "dataset" / "README.md").write_text("# Only a title\n")
    assert publish(release) == 1
    assert "no metadata" in capsys.readouterr().err


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(b"cut short")])
def test_a_damaged_release_is_refused(hub, release, capsys, damage):
    damage(release / "model" / "model.safetensors")
    assert publish(release) == 1
    assert "model.safetensors is missing or has changed" in capsys.readouterr().err
    assert hub.requests == []
