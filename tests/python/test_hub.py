"""Kernels from Hugging Face's Hub, with the real clients against a mock of it on loopback."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from test_scripts import KERNEL, SCRIPT

REPOSITORY = "kernels-community/relu"
METADATA = json.dumps(
    {
        "name": "relu",
        "id": "_relu_cpu_0",
        "version": 1,
        "license": "MIT",
        "python-depends": [],
        "backend": {"type": "cpu"},
    }
)


def files_with(script):
    return {
        "benchmarks/benchmark.py": script,
        "build/torch-cpu/__init__.py": KERNEL,
        "build/torch-cpu/metadata.json": METADATA,
        "build/torch29-cxx11-rocm63-x86_64-linux/large.so": "not for this machine",
    }


BRANCHES = {
    "main": {"README.md": "See the versions."},
    "v2": files_with(SCRIPT.replace("Relu", "Old")),
    "v10": files_with(SCRIPT),
}
COMMITS = {name: hashlib.sha1(name.encode()).hexdigest() for name in BRANCHES}


def listing(files, folder, recursive):
    inside = [path for path in files if path.startswith(folder + "/" if folder else "")]
    depth = folder.count("/") + (2 if folder else 1)
    paths = sorted({path if recursive else "/".join(path.split("/")[:depth]) for path in inside})
    kinds = {path: "file" if path in files else "directory" for path in paths}
    return [
        {"type": kind, "path": path, "oid": "0" * 40, "size": len(files.get(path, ""))} for path, kind in kinds.items()
    ]


class Hub(BaseHTTPRequestHandler):
    """It knows the repository only as one of the type `kernel`."""

    def answer(self):
        url = urlsplit(self.path)
        path = unquote(url.path)
        if path == "/api/organizations/kernels-community/overview":
            return {"name": "kernels-community", "trustedKernelPublisher": True}, None
        if path == f"/api/kernels/{REPOSITORY}/refs":
            refs = [{"name": name, "ref": f"refs/heads/{name}", "targetCommit": sha} for name, sha in COMMITS.items()]
            return {"branches": refs, "tags": [], "converts": []}, None
        rest = path.removeprefix("/api").removeprefix(f"/kernels/{REPOSITORY}/").replace("refs/heads/", "")
        verb, revision, file = [*rest.split("/", 2), ""][:3]
        name = next((name for name, sha in COMMITS.items() if revision in (name, sha)), None)
        if name is not None and verb == "revision":
            siblings = [{"rfilename": each} for each in BRANCHES[name]]
            return {"id": REPOSITORY, "sha": COMMITS[name], "siblings": siblings}, name
        if name is not None and verb == "tree":
            return listing(BRANCHES[name], file, "recursive=true" in url.query.lower()), name
        if name is not None and verb == "resolve" and file in BRANCHES[name]:
            self.server.fetched.add(f"{name}:{file}")
            return BRANCHES[name][file], name
        return None, name

    def do_GET(self):
        found, branch = self.answer()
        body = (found if isinstance(found, str) else json.dumps({} if found is None else found)).encode()
        self.send_response(404 if found is None else 200)
        if found is None:
            self.send_header("X-Error-Code", "EntryNotFound" if branch else "RevisionNotFound")
        self.send_header("X-Repo-Commit", COMMITS.get(branch, ""))
        self.send_header("ETag", f'"{hashlib.sha1(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.fetched = set()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        for name in ("HF_HOME", "HF_HUB_CACHE", "KERNELS_CACHE"):
            monkeypatch.setenv(name, str(tmp_path / "hub"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def test_the_newest_version_runs_and_only_its_own_files_are_fetched(project, hub):
    done, cases = project.cases("check", "--kernel", REPOSITORY, "--device", "cpu")
    assert cases["Relu.plain/kernel"]["status"] == "ok", done.stderr
    assert hub.fetched == {f"v10:{name}" for name in BRANCHES["v10"] if "large" not in name}


def test_a_version_can_be_named(project, hub):
    assert "Old.plain/kernel" in project.cases("list", "--kernel", REPOSITORY, "--version", "2", "--device", "cpu")[1]
    missing = project.run("list", "--kernel", REPOSITORY, "--version", "3", "--device", "cpu")
    assert missing.returncode == 2 and "v3" in missing.stderr
