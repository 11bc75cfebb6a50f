"""A small Hub on loopback that the real clients work against.

Routes, payloads and error headers follow the source of `huggingface_hub`: `hf_api.py`, `_commit_api.py`,
`lfs.py`, `file_download.py` and `utils/_http.py`. Large files go through LFS; there is no Xet. Only a
repository's latest commit is kept.

It is also its clients' proxy for every other host, and refuses those requests, so none leaves loopback.
"""

import base64
import hashlib
import io
import json
import logging
import os
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import huggingface_hub
import pyarrow.parquet
import pytest

LFS_SUFFIXES = (".safetensors", ".bin", ".parquet", ".model")
REPO = r"(?P<repo_id>[^/]+/[^/]+)"
API = rf"/api/(?:model|dataset)s/{REPO}"
ROUTES = (
    ("GET", r"/api/whoami-v2", "whoami"),
    ("POST", r"/api/repos/create", "create"),
    ("POST", r"/api/validate-yaml", "validate_card"),
    ("GET", rf"{API}(?:/revision/[^/]+)?", "info"),
    ("GET", rf"{API}/auth-check/write", "check_write"),
    ("GET", rf"{API}/tree/[^/]+/?(?P<folder>.*)", "tree"),
    ("POST", rf"{API}/preupload/main", "preupload"),
    ("POST", rf"/{REPO}\.git/info/lfs/objects/batch", "lfs_batch"),
    ("PUT", r"/lfs/(?P<oid>\w+)", "lfs_upload"),
    ("POST", rf"{API}/commit/main", "commit"),
    ("GET", rf"(?:/datasets)?/{REPO}/resolve/(?P<revision>[^/]+)/(?P<name>.+)", "resolve"),
)


@dataclass
class Repo:
    files: dict[str, bytes] = field(default_factory=dict)
    private: bool = False
    gated: bool = False
    commits: int = 0

    @property
    def sha(self):
        return hashlib.sha1(repr([(name, _oid(name, data)) for name, data in self.files.items()]).encode()).hexdigest()


@dataclass
class Reply:
    content: object = b""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class Refusal(Exception):
    """An error reply. The client picks its exception by the `X-Error-Code` header."""

    def __init__(self, status, message, code=None, **extra):
        headers = {"X-Error-Message": message} | ({"X-Error-Code": code} if code else {})
        self.reply = Reply({"error": message, **extra}, status, headers)


class StandInHub:
    """`token` writes to the repositories of `user`; `read_token` only reads them."""

    user = "ada"
    token = "hf_standInWriteToken"
    read_token = "hf_standInReadToken"

    def __init__(self):
        self.repos = {}
        self.large_files = {}
        self.requests = []  # "METHOD /path", in order.
        self.received = b""  # Every request's body, and the decoded content of committed files.
        self.strays = []  # Requests meant for other hosts.
        self.failures = {}
        self.lock = threading.Lock()
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()
        huggingface_hub.close_session()  # The shared client remembers its proxy.

    def stop(self):
        """From here on, connections are refused."""
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def add_model(self, repo_id, folder, **traits):
        paths = (path for path in Path(folder).rglob("*") if path.is_file())
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
        self.repos[repo_id] = Repo(files, **traits)

    def add_dataset(self, repo_id, splits, **traits):
        files = {"README.md": b"---\npretty_name: Stand-in\n---\n"}
        for split, table in splits.items():
            pyarrow.parquet.write_table(table, parquet := io.BytesIO())
            files[f"data/{split}-00000-of-00001.parquet"] = parquet.getvalue()
        self.repos[repo_id] = Repo(files, **traits)

    def fail(self, status, on=""):
        """Answers with `status` where the path holds `on`, until `failures.clear()`.

        In place of a number, "drop" closes the connection, "hang" stays silent and "html" sends a page.
        """
        self.failures[on] = status

    def environment(self, tmp_path):
        """The whole environment of a subprocess that is logged in here and has an empty cache."""
        inherited = {name: value for name, value in os.environ.items() if not _steers_client(name)}
        return inherited | {
            "HF_ENDPOINT": self.url,
            "HF_TOKEN": self.token,
            "HF_HOME": str(tmp_path / "hf_home"),
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
            "http_proxy": self.url,
            "https_proxy": self.url,
            "no_proxy": "127.0.0.1",
        }

    def patch(self, monkeypatch, tmp_path):
        """Gives this process the same settings. The libraries read most of theirs once, on import."""
        import datasets  # Before the environment changes, so that undoing restores its real settings.

        environment = self.environment(tmp_path)
        for name in set(os.environ) - set(environment):
            monkeypatch.delenv(name)
        for name, value in environment.items() - os.environ.items():
            monkeypatch.setenv(name, value)
        home = Path(environment["HF_HOME"])
        settings = {
            huggingface_hub.constants: {
                "ENDPOINT": self.url,
                "HUGGINGFACE_CO_URL_TEMPLATE": self.url + "/{repo_id}/resolve/{revision}/{filename}",
                "HF_HUB_CACHE": str(home / "hub"),
                "HF_TOKEN_PATH": str(home / "token"),
                "HF_HUB_OFFLINE": False,
                "HF_HUB_DISABLE_XET": True,
                "HF_HUB_DISABLE_TELEMETRY": True,
            },
            huggingface_hub.hf_api.api: {"endpoint": self.url},
            datasets.config: {
                "HF_ENDPOINT": self.url,
                "HF_DATASETS_CACHE": home / "datasets",
                "DOWNLOADED_DATASETS_PATH": home / "datasets" / "downloads",
                "HF_HUB_OFFLINE": False,
                "HF_UPDATE_DOWNLOAD_COUNTS": False,
            },
        }
        for owner, values in settings.items():
            for name, value in values.items():
                monkeypatch.setattr(owner, name, value)
        huggingface_hub.close_session()


def _steers_client(variable):
    name = variable.upper()
    return name.startswith(("HF_", "HUGGING", "TRANSFORMERS_OFFLINE")) or name.endswith("_PROXY")


def _oid(name, data):
    """A file's id: its SHA-256 in LFS, and git's blob id otherwise."""
    if name.endswith(LFS_SUFFIXES):
        return hashlib.sha256(data).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


class _Handler(BaseHTTPRequestHandler):
    def handle_request(self):
        self.hub = hub = self.server.hub
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.path.startswith("/"):
            hub.strays.append(self.path)
            self.send(Reply(status=502))
            return
        path = unquote(urlsplit(self.path).path)
        with hub.lock:
            hub.requests.append(f"{self.command} {path}")
            hub.received += self.body
        match next((status for on, status in hub.failures.items() if on in path), None):
            case None:
                self.send(self.route(path))
            case "drop":
                pass
            case "hang":
                hub.closing.wait()
            case "html":
                self.send(Reply(b"<html>Sign in to this network</html>"))
            case status:
                # Quoting the token back lets tests prove that it reaches no message even then.
                reply = Refusal(status, f"Planned failure for {self.token}").reply
                reply.headers |= {"Retry-After": "300"} if status == 429 else {}
                self.send(reply)

    do_GET = do_HEAD = do_POST = do_PUT = do_CONNECT = handle_request

    def route(self, path):
        for method, pattern, name in ROUTES:
            if method == self.command.replace("HEAD", "GET") and (found := re.fullmatch(pattern, path)):
                try:
                    return getattr(self, name)(**found.groupdict())
                except Refusal as refusal:
                    return refusal.reply
        return Refusal(404, "No such route").reply

    def send(self, reply):
        content = reply.content if isinstance(reply.content, bytes) else json.dumps(reply.content).encode()
        self.send_response(reply.status)
        for name, value in (reply.headers | {"Content-Length": str(len(content))}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *_):
        """Keeps the tests' output free of an access log."""

    # Who may do what

    @property
    def token(self):
        return self.headers.get("Authorization", "").removeprefix("Bearer ")

    @property
    def logged_in(self):
        return self.token in (self.hub.token, self.hub.read_token)

    def owns(self, repo_id):
        return self.logged_in and repo_id.startswith(f"{self.hub.user}/")

    def require_login(self):
        if not self.logged_in:
            raise Refusal(401, "Invalid credentials in Authorization header")

    def require_write(self, repo_id):
        self.require_login()
        if self.token != self.hub.token or not self.owns(repo_id):
            raise Refusal(403, "You don't have the rights to write under this namespace")

    def readable(self, repo_id):
        """A hidden repository looks the same as a missing one."""
        repo = self.hub.repos.get(repo_id)
        if repo is None or (repo.private and not self.owns(repo_id)):
            raise Refusal(404 if self.logged_in else 401, "Repository not found", "RepoNotFound")
        return repo

    def writable(self, repo_id):
        self.require_write(repo_id)
        return self.readable(repo_id)

    # Reading

    def whoami(self):
        self.require_login()
        return Reply({"type": "user", "name": self.hub.user, "orgs": []})

    def info(self, repo_id):
        repo = self.readable(repo_id)
        siblings = [{"rfilename": name} for name in repo.files]
        return Reply({"id": repo_id, "sha": repo.sha, "private": repo.private, "siblings": siblings})

    def tree(self, repo_id, folder):
        prefix = f"{folder}/" if folder else ""
        entries = {}
        for name, data in self.readable(repo_id).files.items():
            entries[name] = {"type": "file", "path": name, "size": len(data), "oid": _oid(name, data)}
            for parent in map(Path.as_posix, Path(name).parents[:-1]):
                entries[parent] = {"type": "directory", "path": parent, "oid": "0" * 40}
        inside = [name for name in entries if name.startswith(prefix)]
        if folder and not inside:
            raise Refusal(404, "Entry not found", "EntryNotFound")
        recursive = "recursive=true" in self.path.lower()
        return Reply([entries[name] for name in inside if recursive or "/" not in name.removeprefix(prefix)])

    def resolve(self, repo_id, revision, name):
        repo = self.readable(repo_id)
        if repo.gated:
            raise Refusal(403 if self.logged_in else 401, "Access is restricted", "GatedRepo")
        if revision not in ("main", repo.sha):
            raise Refusal(404, "Revision not found", "RevisionNotFound")
        if name in repo.files:
            reply = Reply(repo.files[name], headers={"ETag": f'"{_oid(name, repo.files[name])}"'})
        else:
            reply = Refusal(404, "Entry not found", "EntryNotFound").reply
        reply.headers["X-Repo-Commit"] = repo.sha
        return reply

    # Writing

    def create(self):
        asked = json.loads(self.body)
        repo_id = f"{asked['organization'] or self.hub.user}/{asked['name']}"
        self.require_write(repo_id)
        url = f"{self.hub.url}/{repo_id}"
        if repo_id in self.hub.repos:
            raise Refusal(409, "You already created this model repo", url=url)
        # Older clients send `private`. With neither key, the repository is public.
        private = asked.get("visibility") == "private" or asked.get("private", False)
        self.hub.repos[repo_id] = Repo(private=private)
        return Reply({"url": url})

    def check_write(self, repo_id):
        self.writable(repo_id)
        return Reply()

    def validate_card(self):
        """Only checks that the metadata is YAML; the Hub also checks it against a schema."""
        try:
            huggingface_hub.RepoCard(json.loads(self.body)["content"])
        except Exception as error:
            return Reply({"errors": [{"message": str(error)}]}, 400)
        return Reply({"errors": [], "warnings": []})

    def preupload(self, repo_id):
        present = self.writable(repo_id).files
        files = [
            {
                "path": name,
                "uploadMode": "lfs" if name.endswith(LFS_SUFFIXES) else "regular",
                "shouldIgnore": False,
                "oid": _oid(name, present[name]) if name in present else None,
            }
            for name in (file["path"] for file in json.loads(self.body)["files"])
        ]
        return Reply({"files": files})

    def lfs_batch(self, repo_id):
        self.writable(repo_id)
        objects = json.loads(self.body)["objects"]
        for item in objects:
            if item["oid"] not in self.hub.large_files:
                item["actions"] = {"upload": {"href": f"{self.hub.url}/lfs/{item['oid']}"}}
        return Reply({"transfer": "basic", "objects": objects})

    def lfs_upload(self, oid):
        if hashlib.sha256(self.body).hexdigest() != oid:
            raise Refusal(400, "The content does not match its hash")
        self.hub.large_files[oid] = self.body
        return Reply()

    def commit(self, repo_id):
        repo = self.writable(repo_id)
        for line in map(json.loads, self.body.splitlines()):
            value = line["value"]
            if line["key"] == "file":
                repo.files[value["path"]] = base64.b64decode(value["content"])
                self.hub.received += repo.files[value["path"]]  # Base64 would hide a leak from a search.
            elif line["key"] == "lfsFile":
                repo.files[value["path"]] = self.hub.large_files[value["oid"]]
            elif line["key"] == "deletedFile":
                del repo.files[value["path"]]
        repo.commits += 1
        return Reply({"commitUrl": f"{self.hub.url}/{repo_id}/commit/{repo.sha}", "commitOid": repo.sha})


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A running stand-in that this process is logged in to. A test module imports it by name."""
    with StandInHub() as running:
        running.patch(monkeypatch, tmp_path)
        yield running


@pytest.fixture
def notes(caplog, monkeypatch):
    """What the package and its libraries log."""
    for name in ("bertcls", "huggingface_hub", "datasets"):
        monkeypatch.setattr(logging.getLogger(name), "propagate", True)
    return caplog
