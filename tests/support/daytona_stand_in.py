"""The part of Daytona's API that the backend uses. Each sandbox is a folder, and commands run."""

import email
import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from urllib.parse import urlsplit

from support import JsonHandler

WHEN = "2026-01-01T00:00:00Z"
IMAGE = {"id": "img_1", "status": "ready", "class": "linux", "origin": "build", "format_version": 1}
IMAGE |= {"created_at": WHEN, "updated_at": WHEN, "region_id": "r", "region_ids": ["r"]}
IMAGE |= dict.fromkeys(["anonymous", "default", "deprecated", "format_outdated", "platform"], False)
IMAGE |= {"retention": "permanent"}


class Daytona(JsonHandler):
    """`created` and `deleted` list the sandboxes. `refusals` are given first, by path ending."""

    folder: Path
    created: list
    deleted: list
    refusals: dict

    def do_POST(self):
        path, body = urlsplit(self.path).path, self.body()
        if "toolbox" not in path and self.headers["Authorization"] != "Bearer good":
            return self.reply({"code": "UNAUTHORIZED", "message": "bad key"}, 401)
        if waiting := self.refusals.get(path.rpartition("/")[2]):
            status, code = waiting.pop()
            return self.reply({"code": code, "message": code}, status, {"Retry-After": "1"})
        if path.endswith("/images"):
            return self.reply({"id": "img_1", "status": "ready"})
        if path.endswith("/sandboxes"):
            self.created.append(request := json.loads(body))
            request["id"] = name = f"sbx_{os.urandom(4).hex()}"
            toolbox = {"toolbox_proxy_url": f"{self.server.url}/toolbox", "access_token": "t"}
            return self.reply({"id": name, "status": "running", **toolbox})
        root = self.folder / next(part for part in path.split("/") if part.startswith("sbx_"))
        return self.write(root, body) if "files" in path else self.execute(root, json.loads(body))

    def do_GET(self):
        if "/images/" in self.path:
            return self.reply(IMAGE)
        if "/batch-wait" in self.path:  # the SDK asks only after a deletion
            return self.reply({"sandboxes": []})
        self.reply({"code": "NOT_FOUND", "message": "gone"}, 404)

    def do_DELETE(self):
        self.deleted.append(name := self.path.rpartition("/")[2])
        self.reply({"id": name, "status": "destroyed"})

    def write(self, root, body):
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        name, content = (
            p.get_payload(decode=True) for p in email.message_from_bytes(head + body).get_payload()
        )
        target = root / name.decode().lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
        self.reply({"files": [{"path": name.decode(), "bytes": len(content)}], "errors": []})

    def execute(self, root, request):
        # Without `site`, the checkout is out of sight, so what runs is what was uploaded.
        done = subprocess.run(
            [sys.executable, "-S", *request["argv"][1:]],
            cwd=root / request["cwd"].lstrip("/"),
            env={"PYTHONPATH": sysconfig.get_path("purelib")},
            capture_output=True,
            text=True,
            timeout=request["timeoutMs"] / 1000,
        )
        streams = {"stdout": done.stdout, "stderr": done.stderr}
        frames = [
            {"channel": c, "data": d, "cursor": c, "timestamp": 0} for c, d in streams.items()
        ]
        logs = {"frames": frames, "eof": True, "nextCursor": "end", "truncatedHead": False}
        process = {"id": "p", "kind": "exec", "state": "terminal", "reason": "exited", "cwd": "/"}
        process |= {
            "createdAt": WHEN,
            "keepLogs": "none",
            "stdin": "closed",
            "truncatedHead": False,
        }
        self.reply(process | {"exitCode": done.returncode, "logs": logs})
