"""A real `rewardbox serve`, and a chat endpoint whose answers are scripted."""

import contextlib
import json
import os
import subprocess
import types

from support import REWARDBOX, JsonHandler

BOTH = ("--listen=http://127.0.0.1:0", "--listen=tcp://127.0.0.1:0")


@contextlib.contextmanager
def served(*arguments, listen=BOTH, **environment):
    command = [REWARDBOX, "serve", *map(str, arguments), *listen]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | environment
    ) as process:
        try:
            urls = process.stdout.readline().split()[1:]
            assert urls, "the server did not start"
            yield types.SimpleNamespace(process=process, **{u.split(":")[0]: u for u in urls})
        finally:
            process.terminate()


class Chat(JsonHandler):
    """`answers` gives a reply's text, or the status with which to refuse."""

    def do_POST(self):
        body = json.loads(self.body())
        self.seen.append((self.path, self.headers.get("Authorization"), body))
        if isinstance(answer := self.answers(body["messages"]), int):
            return self.reply({"error": f"no: {self.headers.get('Authorization')}"}, answer)
        self.reply({"choices": [{"message": {"role": "assistant", "content": answer}}]})
