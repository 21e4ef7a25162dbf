"""A real Ollama on loopback, serving SmolLM2-135M-Instruct. `.ci/run` provides both."""

import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from tests.support import eventually

MODELFILE = '''FROM {weights}
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER num_thread 1
PARAMETER temperature 0
'''


def missing(what):
    (pytest.fail if os.environ.get("LIVE_REQUIRED") else pytest.skip)(f"live model test: {what} (see .ci/run)")


@pytest.fixture(scope="session")
def weights():
    if not os.environ.get("LIVE_WEIGHTS"):
        missing("LIVE_WEIGHTS does not name a folder with SmolLM2-135M-Instruct")
    return Path(os.environ["LIVE_WEIGHTS"])


@pytest.fixture(scope="session")
def ollama(weights, tmp_path_factory):
    """The server's address. Its model is named smol."""
    if not shutil.which("ollama"):
        missing("ollama is not on PATH")
    home = tmp_path_factory.mktemp("ollama")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}

    def listening():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    (home / "Modelfile").write_text(MODELFILE.format(weights=weights))
    with (
        (home / "log").open("w") as log,
        subprocess.Popen(["ollama", "serve"], env=env, stdout=log, stderr=log) as serve,
    ):
        try:
            eventually(listening, 60)
            subprocess.run(["ollama", "create", "smol"], cwd=home, env=env, check=True, capture_output=True)
            yield f"http://127.0.0.1:{port}"
        finally:
            serve.terminate()
