"""As much of the Hugging Face Hub's HTTP API as publishing, deploying and loading use."""

import base64
import hashlib
import json
import re

API = re.compile(r"/api/(?:models|spaces)/([^/]+/[^/]+)(?:/(\w+)(?:/(\w+))?)?")


class Refusal(Exception):
    """Carries an HTTP status."""


class Repository:
    def __init__(self, private, hardware):
        self.private, self.hardware = private, hardware
        self.variables, self.history, self.files = {}, {}, {}
        self.commit({".gitattributes": b""})

    def commit(self, added, deleted=()):
        kept = {name: content for name, content in self.files.items() if name not in deleted}
        self.head = f"{len(self.history):040x}"
        self.history[self.head] = self.files = kept | added

    def get_revision(self, revision):
        commit = self.head if revision == "main" else revision
        return commit, self.history[commit]


class Hub:
    """Answers for one account, which is on the free plan unless `paid`."""

    def __init__(self):
        self.repos, self.blobs, self.address = {}, {}, ""
        self.paid, self.refusal = False, None

    def __call__(self, method, path, body):
        path = path.partition("?")[0]
        try:
            if found := re.fullmatch(r"/([^/]+/[^/]+)/resolve/([^/]+)/(.+)", path):
                return self.download(*found.groups())
            reply = self.route_api_call(path, body)
        except KeyError:
            return 404, {"X-Error-Code": "RepoNotFound"}, b""
        except Refusal as refusal:
            return refusal.args[0], {}, b""
        return 200, {"Content-Type": "application/json"}, json.dumps(reply).encode()

    def download(self, repo, revision, name):
        commit, files = self.repos[repo].get_revision(revision)
        etag = hashlib.sha256(files[name]).hexdigest()
        return 200, {"X-Repo-Commit": commit, "ETag": f'"{etag}"'}, files[name]

    def route_api_call(self, path, body):
        if self.refusal:
            raise Refusal(self.refusal)
        if path == "/api/repos/create":
            return self.create(json.loads(body))
        if path == "/api/validate-yaml":
            return {}
        if path.endswith("/info/lfs/objects/batch"):
            objects = json.loads(body)["objects"]
            for blob in objects:
                blob["actions"] = {"upload": {"href": f"{self.address}/blobs/{blob['oid']}"}}
            return {"objects": objects}
        if path.startswith("/blobs/"):
            self.blobs[path.removeprefix("/blobs/")] = body
            return {}
        if found := API.fullmatch(path):
            name, action, revision = found.groups()
            return getattr(self, f"handle_{action or 'info'}")(name, revision, body)
        raise Refusal(404)

    def create(self, request):
        name = f"{request['organization']}/{request['name']}"
        space = request.get("type") == "space"
        if space and request.get("hardware") != "zero-a10g" and not self.paid:
            raise Refusal(402)
        repo = Repository(request["visibility"] == "private", request.get("hardware"))
        self.repos.setdefault(name, repo)  # One that exists keeps its settings.
        return {"url": f"{self.address}/{'spaces/' if space else ''}{name}"}

    def handle_info(self, name, *_):
        repo = self.repos[name]
        runtime = {"stage": "RUNNING", "hardware": {"requested": repo.hardware}}
        return {"id": name, "private": repo.private, "runtime": runtime}

    def handle_settings(self, name, _, body):
        self.repos[name].private = json.loads(body)["visibility"] == "private"
        return {}

    def handle_hardware(self, name, _, body):
        self.repos[name].hardware = json.loads(body)["flavor"]
        return self.handle_info(name)["runtime"]

    def handle_variables(self, name, _, body):
        request = json.loads(body)
        self.repos[name].variables[request["key"]] = request["value"]
        return {}

    def handle_tree(self, name, revision, _):
        _, files = self.repos[name].get_revision(revision)
        return [
            {"type": "file", "path": path, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
            for path, data in files.items()
        ]

    def handle_commits(self, name, *_):
        details = {"authors": [], "date": "2025-01-01T00:00:00.000Z", "title": "", "message": ""}
        return [{"id": commit, **details} for commit in reversed(self.repos[name].history)]

    def handle_preupload(self, _name, _revision, body):
        files = json.loads(body)["files"]
        for file in files:
            file.update(uploadMode="lfs" if file["size"] > 10**6 else "regular", shouldIgnore=False)
        return {"files": files}

    def handle_commit(self, name, _, body):
        added, deleted = {}, []
        for line in map(json.loads, body.splitlines()):
            entry = line["value"]
            if line["key"] == "file":
                added[entry["path"]] = base64.b64decode(entry["content"])
            elif line["key"] == "lfsFile":
                added[entry["path"]] = self.blobs[entry["oid"]]
            elif line["key"] == "deletedFile":
                deleted.append(entry["path"])
        repo = self.repos[name]
        repo.commit(added, deleted)
        return {"commitOid": repo.head, "commitUrl": f"{self.address}/{name}/commit/{repo.head}"}
