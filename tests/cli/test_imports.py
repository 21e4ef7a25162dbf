"""The OpenAI SDK's types are put off for the providers that use it, and for no other."""

import subprocess
import sys

import pytest

from generalagent.cli import imports
from generalagent.settings import Settings
from tests.support import KEY, command, python
from tests.support.terminal import Terminal

# A tool runs in the command's own process, so it can say what that has loaded.
PROBE = """
import sys

def sdk_types():
    module = sys.modules.get("openai.types")
    if module is None:
        return "types are untouched"
    return "types are " + ("loaded" if "Model" in vars(module) else "put off")
"""


@pytest.fixture
def probe(project):
    (project / "probe.py").write_text(PROBE)
    return ["-y", "--tools", "probe.py"]


@pytest.fixture
def deferred(monkeypatch):
    """The packages that would be put off in a process that has not loaded the SDK."""
    names = []
    monkeypatch.setattr(imports, "_defer", names.append)
    monkeypatch.delitem(sys.modules, "openai", raising=False)
    return names


def settings_for(provider, closed_port):
    address = f"http://{closed_port}"
    return Settings(
        provider=provider,
        openai_base=address,
        azure_key=KEY,
        azure_endpoint=address,
        anthropic_key=KEY,
        anthropic_base=address,
        ollama_host=address,
    )


@pytest.mark.parametrize("provider", ["openai", "azure"])
def test_they_are_put_off_for_a_provider_that_uses_the_sdk(deferred, closed_port, provider):
    imports.quick_model(settings_for(provider, closed_port), "any")
    assert "openai.types" in deferred


@pytest.mark.parametrize("provider", ["anthropic", "ollama"])
def test_they_are_left_alone_for_another_provider(deferred, closed_port, provider):
    imports.quick_model(settings_for(provider, closed_port), "any")
    assert deferred == []


def test_they_are_left_alone_once_the_sdk_is_loading(deferred, closed_port, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", object())
    imports.quick_model(settings_for("openai", closed_port), "any")
    assert deferred == []


def test_a_one_shot_never_loads_them(server, probe):
    server.say(python("sdk_types()"), "Done.")
    assert "types are put off" in command(*probe, "go").stderr


def test_a_chat_that_changes_to_openai_never_loads_them(server, probe):
    server.say(python("sdk_types()"), "Done.")
    with Terminal(*probe, "--provider", "ollama", "-m", "any") as chat:
        chat.say("/model openai")
        assert "types are put off" in chat.reply_to("go")


def test_an_extension_can_still_use_them(server, project):
    source = "import openai\nfrom openai.types import Model\n"
    source += "def kind():\n    return openai.types.responses.Response.__name__ + Model.__name__"
    (project / "mine.py").write_text(source)
    server.say(python("kind()"), "Done.")
    assert "ResponseModel" in command("-y", "--tools", "mine.py", "go").stderr


def test_run_as_a_module_it_imports_nothing_from_the_current_folder(project):
    (project / "click.py").write_text("raise SystemExit('stood in')")
    done = subprocess.run([sys.executable, "-m", "generalagent", "--version"], capture_output=True, text=True)
    assert done.stdout.startswith("generalagent")
