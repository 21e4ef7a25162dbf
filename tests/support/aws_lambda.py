"""An export that runs under AWS's runtime emulator, as confined as on Lambda. `.ci/lambda-tools` installs the tools."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
import requests

from tests.support import command, eventually
from tests.support.confined import needs_sandbox
from tests.support.project import TOKEN

TOOLS = Path(os.environ.get("LAMBDA_TOOLS", "")).absolute()
_IS_REQUIRED = bool(os.environ.get("LAMBDA_REQUIRED"))
_IS_WANTED = _IS_REQUIRED or (TOOLS / "aws-lambda-rie").is_file()
needs_tools = pytest.mark.skipif(not _IS_WANTED, reason="LAMBDA_TOOLS names no folder that .ci/lambda-tools filled")
needs_emulator = [needs_tools] if _IS_REQUIRED else [needs_tools, needs_sandbox]
needs_node = pytest.mark.skipif(not (_IS_REQUIRED or shutil.which("node")), reason="there is no Node")


def export_for_lambda(target):
    done = command("export", target, "--lambda")
    assert done.returncode == 0, done.stderr
    return target


def url_event(method, path, body="", headers=None):
    """What a function URL makes of a request."""
    return {
        "version": "2.0",
        "routeKey": "$default",
        "rawPath": path,
        "rawQueryString": "",
        "headers": {"host": "function.test", "authorization": f"Bearer {TOKEN}", **(headers or {})},
        "requestContext": {"http": {"method": method, "path": path, "protocol": "HTTP/1.1", "sourceIp": "127.0.0.1"}},
        "body": body,
        "isBase64Encoded": False,
    }


@dataclass
class Reply:
    status: int
    text: str

    def json(self):
        return json.loads(self.text)


@dataclass
class Function:
    url: str
    pid: int
    tmp: Path
    log: Path

    def invoke(self, event):
        return requests.post(self.url, json=event, timeout=100).json()

    def request(self, method, path, body="", headers=None):
        answer = self.invoke(url_event(method, path, body, headers))
        assert "statusCode" in answer, f"{answer}\n{self.log.read_text()}"
        return Reply(answer["statusCode"], answer["body"])

    def post(self, path, body, headers=None):
        return self.request("POST", path, json.dumps(body), headers)

    def run(self, task, *arguments, headers=None):
        return self.post(f"/run_task/{task}", {"args": arguments}, headers)


def _free_addresses(count):
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{listener.getsockname()[1]}" for listener in listeners]


def _is_listening(address):
    host, port = address.split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


def _confinement(export, tmp):
    """No root, no /dev/shm, and nothing writable but /tmp."""
    words = [shutil.which("bwrap"), "--die-with-parent", "--unshare-pid", "--unshare-user", "--cap-drop", "ALL"]
    words += ["--uid", "993", "--gid", "990", "--ro-bind", "/", "/", "--proc", "/proc"]
    words += ["--dev", "/dev", "--remount-ro", "/dev", "--bind", tmp, "/tmp"]
    if Path(sys.prefix).is_relative_to("/tmp"):
        words += ["--ro-bind", sys.prefix, sys.prefix]
    words += ["--tmpfs", "/var", "--ro-bind", export, "/var/task", "--ro-bind", TOOLS, "/var/tools"]
    return [*words, "--remount-ro", "/var", "--chdir", "/var/task"]


@contextmanager
def emulating(export, **variables):
    """Start the export as its image would be. A variable that is None is not set."""
    tmp = export.with_name("lambda-tmp")
    tmp.mkdir(exist_ok=True)
    log = export.with_name("lambda.log")
    invoking, runtime = _free_addresses(2)
    handler = json.loads((export / "Dockerfile.lambda").read_text().rpartition("\nCMD ")[2])
    words = [*_confinement(export, tmp), "/var/tools/aws-lambda-rie"]
    words += ["--runtime-interface-emulator-address", invoking, "--runtime-api-address", runtime]
    words += [sys.executable, "-m", "awslambdaric", *handler]
    usual = {"PATH": os.environ["PATH"], "PYTHONPATH": "/var/tools/runtime", "GENERALAGENT_TOKEN": TOKEN}
    usual["OLLAMA_HOST"] = os.environ["OLLAMA_HOST"]
    env = {name: value for name, value in (usual | variables).items() if value is not None}
    with log.open("w") as output, subprocess.Popen(words, env=env, stdout=output, stderr=output) as process:
        try:
            eventually(lambda: process.poll() is not None or _is_listening(invoking))
            assert process.poll() is None, log.read_text()
            yield Function(f"http://{invoking}/2015-03-31/functions/function/invocations", process.pid, tmp, log)
        finally:
            process.kill()


def cfn_lint(template):
    env = os.environ | {"PYTHONPATH": str(TOOLS / "lint")}
    words = [sys.executable, TOOLS / "lint/bin/cfn-lint", "--template", template]
    return subprocess.run(words, env=env, capture_output=True, text=True)
