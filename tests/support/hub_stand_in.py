"""The part of the Hub's HTTP API that dataset repositories use, kept in memory."""

import base64
import hashlib
import json
from dataclasses import dataclass, field
from urllib.parse import parse_qs, unquote, urlsplit

from support import JsonHandler


@dataclass
class Repo:
    private: bool
    commits: dict = field(default_factory=lambda: {"0" * 40: {}})
    branches: dict = field(default_factory=lambda: {"main": "0" * 40})

    def at(self, revision):
        commit = self.branches.get(revision, revision)
        return commit, self.commits[commit]


def describe(path, content):
    return {
        "type": "file",
        "path": path,
        "size": len(content),
        "oid": hashlib.sha1(content).hexdigest(),
    }


class Hub(JsonHandler):
    repos: dict

    def do_POST(self):
        body, parts = self.body(), self.parts()
        if parts == ["api", "repos", "create"]:
            return self.create(json.loads(body))
        if parts == ["api", "validate-yaml"]:
            return self.reply({})
        repo, (action, revision) = self.repos["/".join(parts[2:4])], parts[4:]
        if action == "paths-info":
            files, wanted = repo.at(revision)[1], parse_qs(body.decode())["paths"]
            return self.reply([describe(path, files[path]) for path in wanted if path in files])
        if action == "branch":
            repo.branches.setdefault(revision, repo.branches["main"])
            return self.reply({})
        if action == "preupload":
            mode = {"uploadMode": "regular", "shouldIgnore": False}
            return self.reply(
                {"files": [{"path": f["path"], **mode} for f in json.loads(body)["files"]]}
            )
        return self.commit(repo, revision, [json.loads(line) for line in body.splitlines()])

    def do_GET(self):
        parts = self.parts()
        is_api = parts[0] == "api"
        name, rest = "/".join(parts[1 + is_api : 3 + is_api]), parts[3 + is_api :]
        if name not in self.repos:
            return self.reply({}, 404, {"X-Error-Code": "RepoNotFound"})
        try:
            commit, files = self.repos[name].at(rest[1] if rest else "main")
        except KeyError:
            return self.reply({}, 404, {"X-Error-Code": "RevisionNotFound"})
        if rest[:1] == ["tree"]:
            if rest[2:]:
                return self.reply({}, 404, {"X-Error-Code": "EntryNotFound"})
            return self.reply([describe(*file) for file in files.items()])
        if is_api:
            siblings = [{"rfilename": path} for path in files]
            private = self.repos[name].private
            return self.reply({"id": name, "sha": commit, "private": private, "siblings": siblings})
        content = files.get("/".join(rest[2:]))
        if content is None:
            return self.reply({}, 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        etag = hashlib.sha1(content).hexdigest()
        return self.reply(content, 200, {"X-Repo-Commit": commit, "ETag": f'"{etag}"'})

    do_HEAD = do_GET

    def parts(self):
        return [unquote(part) for part in urlsplit(self.path).path.strip("/").split("/")]

    def create(self, request):
        name = f"{request['organization'] or 'me'}/{request['name']}"
        status = 409 if name in self.repos else 200
        is_private = bool(request.get("private")) or request.get("visibility") == "private"
        self.repos.setdefault(name, Repo(is_private))
        self.reply({"url": f"{self.server.url}/datasets/{name}"}, status)

    def commit(self, repo, revision, lines):
        head, files = repo.at(revision)
        if lines[0]["value"].get("parentCommit", head) != head:
            return self.reply({"error": "A commit has happened since"}, 412)
        added = {x["value"]["path"]: base64.b64decode(x["value"]["content"]) for x in lines[1:]}
        commit = repo.branches[revision] = f"{len(repo.commits):040x}"
        repo.commits[commit] = files | added
        url = f"{self.server.url}/datasets/{'/'.join(self.parts()[2:4])}/commit/{commit}"
        return self.reply({"commitUrl": url, "commitOid": commit})
