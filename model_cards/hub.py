"""Bring one Hub repository up to date in one commit, and tag several alike. Every step can be repeated."""

import json
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from time import sleep
from typing import TypeVar

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, RepoFile
from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError
from huggingface_hub.utils import httpx, parse_ratelimit_headers  # type: ignore[attr-defined]
from huggingface_hub.utils.sha import git_hash

from halluspan.errors import HalluspanError, first_line
from halluspan.layout import CARD, read_versioned
from halluspan.retrying import retry_after

# In each repository: the files that we put there, and each unlicensed source that its history holds.
RECORD, RECORD_FORMAT = ".halluspan-published.json", 1
# The Hub may make these when it creates a repository.
BLANK = {".gitattributes", CARD}
# Seconds before each retry. The Hub's rate limits start afresh every five minutes.
WAITS, LONGEST_WAIT = (1, 4, 15), 300
AGAIN = "run the same command again to finish"
NEXT_STEPS = {
    401: "the token was refused; run `hf auth login`, or set HF_TOKEN, with a token that can write",
    402: "this needs a paid plan or more storage; change the account's plan, or use another --namespace",
    403: "the token may not write there; check --namespace, and that the token has write access to it",
    404: "check that --namespace is your user name or one of your organisations",
    412: f"someone else committed meanwhile; {AGAIN}",
    429: f"the rate limit is reached; wait a few minutes, then {AGAIN}",
}
T = TypeVar("T")


@dataclass(frozen=True)
class Upload:
    """What one repository is to hold. `unlicensed` names sources that may not be redistributed."""

    repo_id: str
    kind: str
    files: Mapping[str, Path | bytes]
    unlicensed: Collection[str] = ()

    def __str__(self) -> str:
        return f"the {self.kind} {self.repo_id}"


@dataclass(frozen=True)
class Remote:
    commit: str
    private: bool
    files: dict[str, RepoFile]
    published: list[str] = field(default_factory=list)
    unlicensed: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Publisher:
    api: HfApi
    public: bool
    # Unlicensed sources that the user lets go public.
    allowed: Collection[str]

    def check(self, upload: Upload) -> None:
        """Refuse, before anything is written, an upload that would expose or overwrite something."""
        _retrying(upload, lambda: self._survey(upload))

    def commit(self, upload: Upload, message: str) -> tuple[str, bool]:
        """The commit that holds the upload, and whether it is new."""
        return _retrying(upload, lambda: self._commit(upload, message))

    def tag(self, repo_id: str, commits: Mapping[str, str], version: str) -> str:
        """Give each kind of repository's commit the same tag. One that is taken is never moved."""
        return _retrying(f"the tags of {repo_id}", lambda: self._tag(repo_id, commits, version))

    def _survey(self, upload: Upload) -> Remote | None:
        api, repo_id, kind = self.api, upload.repo_id, upload.kind
        try:
            info = api.repo_info(repo_id, repo_type=kind)
        except RepositoryNotFoundError:
            return None
        tree = api.list_repo_tree(repo_id, repo_type=kind, revision=info.sha, recursive=True)
        files = {entry.path: entry for entry in tree if isinstance(entry, RepoFile)}
        remote = Remote(str(info.sha), bool(info.private), files)
        if RECORD in files:
            path = Path(api.hf_hub_download(repo_id, RECORD, repo_type=kind, revision=info.sha))
            record = read_versioned(path, RECORD_FORMAT, "halluspan publish --name OTHER")
            remote = replace(remote, published=record["files"], unlicensed=record["unlicensed"])
        self._guard(upload, remote)
        return remote

    def _guard(self, upload: Upload, remote: Remote) -> None:
        others = remote.files.keys() - {*remote.published, *BLANK, RECORD}
        if not remote.private and not self.public:
            raise HalluspanError(f"{upload} is public; pass --public to update it, or choose another --name")
        if taken := sorted(others & upload.files.keys()):
            raise HalluspanError(
                f"{upload} holds a {taken[0]} that halluspan did not publish; choose another --name"
            )
        if remote.private and self.public:
            if others:
                raise HalluspanError(
                    f"{upload} holds {min(others)}, which halluspan did not publish; if that may go "
                    "public too, change the repository's visibility in its settings first"
                )
            check_licences(remote.unlicensed, self.allowed, f"the history of {upload}")

    def _commit(self, upload: Upload, message: str) -> tuple[str, bool]:
        api, repo_id, kind = self.api, upload.repo_id, upload.kind
        if (remote := self._survey(upload)) is None:
            sdk = "gradio" if kind == "space" else None
            api.create_repo(repo_id, repo_type=kind, private=not self.public, space_sdk=sdk, exist_ok=True)
            if (remote := self._survey(upload)) is None:
                raise HalluspanError(f"{upload}: {NEXT_STEPS[403]}")
        unlicensed = sorted({*remote.unlicensed, *upload.unlicensed})
        record = {"format": RECORD_FORMAT, "files": sorted(upload.files), "unlicensed": unlicensed}
        files = {**upload.files, RECORD: json.dumps(record, indent=1).encode()}
        additions = (CommitOperationAdd(name, content) for name, content in files.items())
        operations: list[CommitOperationAdd | CommitOperationDelete] = [
            *(one for one in additions if not _holds(remote.files.get(one.path_in_repo), one)),
            *(
                CommitOperationDelete(name)
                for name in remote.published
                if name in remote.files.keys() - files
            ),
        ]
        commit = remote.commit
        if operations:
            commit = api.create_commit(
                repo_id, operations, repo_type=kind, commit_message=message, parent_commit=remote.commit
            ).oid
        if remote.private and self.public:
            api.update_repo_settings(repo_id, repo_type=kind, private=False)
        return commit, commit != remote.commit

    def _tag(self, repo_id: str, commits: Mapping[str, str], version: str) -> str:
        tags = {
            kind: {ref.name for ref in self.api.list_repo_refs(repo_id, repo_type=kind).tags}
            for kind in commits
        }

        def fits(name: str) -> bool:
            # A ref's own target may be a tag object, so the Hub is asked which commit the name stands for.
            return all(
                self.api.repo_info(repo_id, repo_type=kind, revision=name).sha == commit
                for kind, commit in commits.items()
                if name in tags[kind]
            )

        name = next(filter(fits, (f"v{version}" + (f".post{n}" if n else "") for n in count())))
        for kind, commit in commits.items():
            if name not in tags[kind]:
                self.api.create_tag(repo_id, repo_type=kind, tag=name, revision=commit)
        return name


def check_licences(unlicensed: Collection[str], allowed: Collection[str], holder: str) -> None:
    if names := sorted(set(unlicensed) - set(allowed)):
        raise HalluspanError(
            f"{holder} holds {' and '.join(names)}, with no known licence to redistribute. Leave out "
            f"--public, or, if you have the right to publish that, add --allow {' '.join(names)}"
        )


def _holds(remote: RepoFile | None, addition: CommitOperationAdd) -> bool:
    """`create_commit` also drops unchanged files, but only after it has put large ones through an upload."""
    if remote is None or remote.size != addition.upload_info.size:
        return False
    if remote.lfs:
        return remote.lfs.sha256 == addition.upload_info.sha256.hex()
    with addition.as_file() as file:
        return remote.blob_id == git_hash(file.read())


def _retrying(subject: object, step: Callable[[], T]) -> T:
    """The client does not retry a commit, which may have landed. Each step looks first, so we can."""
    waits = iter(WAITS)
    while True:
        try:
            return step()
        except HalluspanError:
            raise
        except (httpx.HTTPError, OSError, RuntimeError, ValueError) as error:
            problem, asked = _diagnose(error)
            wait = next(waits, None)
            if asked is None or wait is None or asked > LONGEST_WAIT:
                raise HalluspanError(f"{subject}: {problem}") from None
            print(f"The Hub is not taking {subject}; trying again in {max(wait, asked)} s", file=sys.stderr)
            sleep(max(wait, asked))


def _diagnose(error: BaseException) -> tuple[str, int | None]:
    """What to tell the user, and the least wait before a retry; None where a retry cannot help."""
    for cause in _causes(error):
        if isinstance(cause, HfHubHTTPError):
            status, headers = cause.response.status_code, cause.response.headers
            if status == 400 and cause is not error:
                # The client has put the Hub's objections to a card into the outer error.
                return str(error), None
            said = f" ({cause.server_message})" if cause.server_message else ""
            problem = f"the Hub answered {status}{said}: {NEXT_STEPS.get(status, f'later, {AGAIN}')}"
            if status != 429 and status < 500:
                return problem, None
            if (limit := parse_ratelimit_headers(headers)) and limit.remaining == 0:
                return problem, limit.reset_in_seconds
            return problem, retry_after(headers)
        # The client reads a gateway's error page as JSON when it validates a card.
        if isinstance(cause, httpx.TransportError | json.JSONDecodeError):
            return (
                f"no usable answer from the Hub ({first_line(cause)}); check the connection, then {AGAIN}",
                0,
            )
    return first_line(error), None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__
