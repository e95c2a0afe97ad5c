"""The Hugging Face Hub on loopback, as far as the real clients need it, and a way to aim them at it alone."""

import base64
import hashlib
import json
import re
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path, PurePosixPath
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from huggingface_hub import HfFileSystem, constants, set_client_factory
from huggingface_hub.utils._http import default_client_factory

NAMESPACE, TOKEN, READ_TOKEN = "someone", "dummy-write-token", "dummy-read-token"
LARGE = (".parquet", ".safetensors")
_REPO = r"(?P<repo_id>[^/]+/[^/]+)"
_API = rf"/api/(?P<kind>model|dataset|space)s/{_REPO}"
_WEB = rf"/(?:(?P<kind>dataset|space)s/)?{_REPO}"


class RefusedError(Exception):
    def __init__(self, status, code="", **headers):
        self.reply = status, {"X-Error-Code": code, **headers}, {"error": code or f"status {status}"}


@dataclass
class Repo:
    private: bool
    # Each commit's files, oldest first.
    commits: dict = field(default_factory=dict)
    tags: dict = field(default_factory=dict)

    @property
    def head(self):
        return next(reversed(self.commits))

    @property
    def files(self):
        return self.commits[self.head]

    def commit(self, files):
        parts = [*self.commits, *(name + oid(name, content) for name, content in sorted(files.items()))]
        self.commits[hashlib.sha1("".join(parts).encode()).hexdigest()] = files

    def resolve(self, revision):
        commit = self.head if revision in (None, "main") else self.tags.get(revision, revision)
        if commit not in self.commits:
            raise RefusedError(404, "RevisionNotFound")
        return commit


def oid(name, content):
    if name.endswith(LARGE):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


class Hub:
    """`before` and `after` see each request's method and path, and may raise `RefusedError`."""

    def __init__(self):
        self.url, self.repos, self.blobs, self.requests = "", {}, {}, []
        self.before = self.after = lambda method, path: None

    def add(self, kind, repo_id, private=True, files=()):
        repo = self.repos[kind, repo_id] = Repo(private)
        repo.commit({".gitattributes": f"# {kind} {repo_id}\n".encode(), **dict(files)})
        return repo

    def answer(self, request):
        url = urlsplit(request.path)
        path, method = unquote(url.path), request.command
        request.query = parse_qs(url.query)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        self.requests.append((method, path))
        self.before(method, path)
        for verb, pattern, handle in ROUTES:
            if verb == method.replace("HEAD", "GET") and (match := re.fullmatch(pattern, path)):
                named = match.groupdict()
                writes = verb != "GET" and handle not in (Hub._store, Hub._paths)
                if token not in ("", TOKEN, READ_TOKEN) or (writes and token != TOKEN):
                    raise RefusedError(403 if token == READ_TOKEN else 401)
                if "repo_id" in named:
                    request.key = named.pop("kind") or "model", named.pop("repo_id")
                    named["repo"] = self.repos.get(request.key)
                    if named["repo"] is None or (named["repo"].private and not token):
                        raise RefusedError(404 if token else 401, "RepoNotFound")
                reply = handle(self, request, **named)
                self.after(method, path)
                return reply if isinstance(reply, tuple) else (200, {}, reply)
        raise RefusedError(404)

    def _web(self, kind, repo_id):
        return f"{self.url}/{constants.REPO_TYPES_URL_PREFIXES.get(kind, '')}{repo_id}"

    def _create(self, request):
        asked = json.loads(request.body)
        key = asked.get("type", "model"), f"{asked['organization']}/{asked['name']}"
        if asked["organization"] != NAMESPACE:
            raise RefusedError(403)
        if key in self.repos:
            return 409, {}, {"error": "exists", "url": self._web(*key)}
        self.add(*key, private=asked.get("visibility") == "private")
        return {"url": self._web(*key)}

    def _validate(self, request):
        if json.loads(request.body)["content"].startswith("---"):
            return {}
        return 400, {}, {"errors": [{"message": "no metadata"}]}

    def _info(self, request, repo, revision):
        commit = repo.resolve(revision)
        siblings = [{"rfilename": name} for name in repo.commits[commit]]
        return {"id": request.key[1], "sha": commit, "private": repo.private, "siblings": siblings}

    def _entries(self, repo, revision):
        files = repo.commits[repo.resolve(revision)]
        folders = {str(parent) for name in files for parent in PurePosixPath(name).parents} - {"."}
        entries = {name: {"type": "directory", "path": name, "oid": "0" * 40} for name in sorted(folders)}
        for name, content in files.items():
            entry = entries[name] = {
                "type": "file",
                "path": name,
                "size": len(content),
                "oid": oid(name, content),
            }
            if name.endswith(LARGE):
                entry |= {
                    "oid": "0" * 40,
                    "lfs": {"oid": entry["oid"], "size": len(content), "pointerSize": 0},
                }
        return entries

    def _tree(self, request, repo, revision, folder):
        entries, prefix = self._entries(repo, revision), f"{folder}/" if folder else ""
        if folder and entries.get(folder, {}).get("type") != "directory":
            raise RefusedError(404, "EntryNotFound")
        deep = request.query.get("recursive", [""])[0].lower() == "true"
        return [
            entry
            for name, entry in entries.items()
            if name.startswith(prefix) and (deep or "/" not in name.removeprefix(prefix))
        ]

    def _paths(self, request, repo, revision):
        entries = self._entries(repo, revision)
        return [entries[name] for name in parse_qs(request.body.decode())["paths"] if name in entries]

    def _download(self, request, repo, revision, name):
        commit = repo.resolve(revision)
        if (content := repo.commits[commit].get(name)) is None:
            raise RefusedError(404, "EntryNotFound", **{"X-Repo-Commit": commit})
        headers = {"ETag": f'"{oid(name, content)}"', "X-Repo-Commit": commit}
        if asked := re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("Range", "")):
            return 206, headers, content[int(asked[1]) : int(asked[2] or len(content)) + 1]
        return 200, headers, content

    def _preupload(self, request, repo):
        return {
            "files": [
                {
                    "path": name,
                    "uploadMode": "lfs" if name.endswith(LARGE) else "regular",
                    "shouldIgnore": False,
                }
                for name in (file["path"] for file in json.loads(request.body)["files"])
            ]
        }

    def _batch(self, request, repo):
        objects = json.loads(request.body)["objects"]
        for one in (one for one in objects if one["oid"] not in self.blobs):
            one["actions"] = {"upload": {"href": f"{self.url}/blobs/{one['oid']}"}}
        return {"objects": objects}

    def _store(self, request):
        self.blobs[hashlib.sha256(request.body).hexdigest()] = request.body
        return {}

    def _commit(self, request, repo):
        files = dict(repo.files)
        for line in map(json.loads, request.body.splitlines()):
            match line["key"], line["value"]:
                case "header", header if header.get("parentCommit", repo.head) != repo.head:
                    raise RefusedError(412)
                case "file", file:
                    files[file["path"]] = base64.b64decode(file["content"])
                case "lfsFile", file:
                    files[file["path"]] = self.blobs[file["oid"]]
                case "deletedFile", file if files.pop(file["path"], None) is None:
                    raise RefusedError(404, "EntryNotFound")
        repo.commit(files)
        return {"commitUrl": f"{self._web(*request.key)}/commit/{repo.head}", "commitOid": repo.head}

    def _refs(self, request, repo):
        tags = [
            {"name": name, "ref": f"refs/tags/{name}", "targetCommit": to} for name, to in repo.tags.items()
        ]
        return {"branches": [], "converts": [], "tags": tags}

    def _tag(self, request, repo, revision):
        if (name := json.loads(request.body)["tag"]) in repo.tags:
            raise RefusedError(409)
        repo.tags[name] = repo.resolve(revision)
        return {}

    def _settings(self, request, repo):
        repo.private = json.loads(request.body)["visibility"] == "private"
        return {}


ROUTES = [
    ("POST", "/api/repos/create", Hub._create),
    ("POST", "/api/validate-yaml", Hub._validate),
    ("PUT", r"/blobs/\w+", Hub._store),
    ("GET", rf"{_API}(?:/revision/(?P<revision>[^/]+))?", Hub._info),
    ("GET", rf"{_API}/tree/(?P<revision>[^/]+)(?:/(?P<folder>.+))?", Hub._tree),
    ("GET", rf"{_API}/refs", Hub._refs),
    ("POST", rf"{_API}/paths-info/(?P<revision>[^/]+)", Hub._paths),
    ("POST", rf"{_API}/preupload/main", Hub._preupload),
    ("POST", rf"{_API}/commit/main", Hub._commit),
    ("POST", rf"{_API}/tag/(?P<revision>[^/]+)", Hub._tag),
    ("PUT", rf"{_API}/settings", Hub._settings),
    ("POST", rf"{_WEB}\.git/info/lfs/objects/batch", Hub._batch),
    ("GET", rf"{_WEB}/resolve/(?P<revision>[^/]+)/(?P<name>.+)", Hub._download),
]


@contextmanager
def serve_hub():
    hub, lock = Hub(), threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def reply(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            try:
                with lock:
                    status, headers, body = hub.answer(self)
            except RefusedError as refusal:
                status, headers, body = refusal.reply
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

        do_GET = do_HEAD = do_POST = do_PUT = reply

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        hub.url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield hub
        finally:
            server.shutdown()


@contextmanager
def aimed_at(url, home, token=TOKEN):
    """Point the Hub clients of this process at `url`, with caches under `home` and no real token.

    The libraries read their endpoint at import, so it is also set where they keep it. Should that miss
    one, their shared HTTP client still sends nothing to any other address.
    """
    import datasets.config
    from transformers.utils import hub as transformers_hub

    def stay_here(request):
        if not str(request.url).startswith(f"{url}/"):
            pytest.fail(f"a Hub client tried to reach {request.url}")

    def client():
        made = default_client_factory()
        made.event_hooks["request"].insert(0, stay_here)
        return made

    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"HF_ENDPOINT": url, "HF_TOKEN": token, "HF_HOME": home, "NO_PROXY": "*"}.items():
            patch.setenv(name, str(value))
        patch.delenv("HUGGING_FACE_HUB_TOKEN", raising=False)
        for module, values in {
            constants: {
                "ENDPOINT": url,
                "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
                "HF_HUB_CACHE": str(home / "hub"),
                "HF_TOKEN_PATH": str(home / "token"),
                "HF_HUB_OFFLINE": False,
                "HF_HUB_DISABLE_XET": True,
                "HF_HUB_DISABLE_TELEMETRY": True,
            },
            datasets.config: {
                "HF_ENDPOINT": url,
                "HF_HUB_OFFLINE": False,
                "USE_PARQUET_EXPORT": False,
                "HF_UPDATE_DOWNLOAD_COUNTS": False,
            },
            transformers_hub: {"_hf_api": None},
        }.items():
            for name, value in values.items():
                patch.setattr(module, name, value)
        patch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(home / "modules"))
        patch.setattr(
            sys, "path", [one for one in sys.path if not Path(one, "transformers_modules").is_dir()]
        )
        set_client_factory(client)
        forget_remote_code()
        try:
            yield
        finally:
            set_client_factory(default_client_factory)
            HfFileSystem.clear_instance_cache()
            forget_remote_code()


def forget_remote_code():
    """Its package remembers the cache folder that it was first imported from."""
    for name in [name for name in sys.modules if name.startswith("transformers_modules")]:
        del sys.modules[name]
