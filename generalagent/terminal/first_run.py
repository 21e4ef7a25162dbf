"""The first run: asks where the model is, checks that it answers, and saves that to the user's config."""

import os
from collections.abc import Awaitable, Callable
from contextlib import aclosing

from generalagent.common.fileio import cause, read_text, write_atomically
from generalagent.errors import AgentError, SettingsError
from generalagent.llm import Model, Request, local, ollama_server
from generalagent.llm.base import in_thread
from generalagent.messages import Message
from generalagent.settings import Settings, config_file
from generalagent.terminal.model_lists import choose_among, models_at
from generalagent.terminal.page import Page
from generalagent.terminal.picker import ask, index_for

Values = dict[str, str]  # settings, by their variables
ModelChooser = Callable[[Settings], Model]


async def _ask_for_key(question: str) -> str:
    return await ask(question, secret=lambda text: True)


async def _openai(page: Page) -> Values:
    return {"GENERALAGENT_PROVIDER": "openai", "OPENAI_API_KEY": await _ask_for_key("Paste your OpenAI key: ")}


async def _endpoint(page: Page, url: str = "") -> Values:
    url = url or await ask("Its URL, such as http://localhost:8080/v1: ")
    key = await _ask_for_key("Its key, or Enter if it needs none: ")
    page.line("Asking for its models…", "dim")
    return {
        "GENERALAGENT_PROVIDER": "openai",
        "OPENAI_API_BASE": url,
        "OPENAI_API_KEY": key,
        "OPENAI_API_MODEL": await choose_among(page, await models_at(url, key)),
    }


async def _anthropic(page: Page) -> Values:
    return {
        "GENERALAGENT_PROVIDER": "anthropic",
        "ANTHROPIC_API_KEY": await _ask_for_key("Paste your Anthropic key: "),
    }


async def _azure(page: Page) -> Values:
    return {
        "GENERALAGENT_PROVIDER": "azure",
        "AZURE_OPENAI_ENDPOINT": await ask("The resource's endpoint: "),
        "AZURE_OPENAI_API_KEY": await _ask_for_key("Its key: "),
        "AZURE_OPENAI_DEPLOYMENT": await ask("The deployment's name: "),
    }


async def _ollama(page: Page) -> Values:
    host = await ask("Its address, or Enter for this machine: ")
    try:
        names = await in_thread(ollama_server.chat_models, ollama_server.address(host or os.environ.get("OLLAMA_HOST")))
    except ValueError:  # it is no address, as the check will say
        names = None
    return {
        "GENERALAGENT_PROVIDER": "ollama",
        "OLLAMA_HOST": host,
        "OLLAMA_MODEL": await choose_among(page, names or []),
    }


async def _local(page: Page) -> Values:
    question = f"A Hugging Face model, or Enter to download {local.DEFAULT_MODEL} (8 GB): "
    return {"GENERALAGENT_PROVIDER": "local", "LOCAL_MODEL": await ask(question)}


_WAYS: dict[str, Callable[[Page], Awaitable[Values]]] = {
    "OpenAI, with a key": _openai,
    "Anthropic, with a key": _anthropic,
    "Azure OpenAI": _azure,
    "Another OpenAI-compatible endpoint": _endpoint,
    "Ollama": _ollama,
    "A Hugging Face model in this process, with no key and no server": _local,
}


async def guide(page: Page, choose_model: ModelChooser) -> None:
    """Ask until working settings are saved. Ctrl-C or Ctrl-D raises KeyboardInterrupt or EOFError."""
    page.line("Welcome to generalagent. Which model should it use?", "bold")
    for number, way in enumerate(_WAYS, 1):
        page.line(f"{number:>3}  {way}")
    while True:
        answers = await _ask_for_settings(page)
        if answers is None:
            continue
        values = {name: value for name, value in answers.items() if value}
        page.line("Checking the connection…", "dim")
        try:
            await _check(values, choose_model)
        except AgentError as error:
            page.paragraph(f"That did not work, and nothing was saved. {error}", "red")
        else:
            _save(values)
            page.paragraph(f"It works. Saved to {config_file()}", "green")
            return


async def _ask_for_settings(page: Page) -> Values | None:
    """Return None if the first answer leads nowhere."""
    answer = await ask("A number, a key, or an endpoint's URL: ", secret=lambda text: text.startswith("sk-"))
    if answer.startswith(("http://", "https://")):
        return await _endpoint(page, answer)
    if answer.startswith("sk-ant-"):
        return {"GENERALAGENT_PROVIDER": "anthropic", "ANTHROPIC_API_KEY": answer}
    if answer.startswith("sk-"):  # many services' keys look alike, and one must not be sent to another
        confirmation = await ask("Is that key for OpenAI? [y/N] ")
        if confirmation.lower() not in ("y", "yes"):
            return None
        return {"GENERALAGENT_PROVIDER": "openai", "OPENAI_API_KEY": answer}
    ways = list(_WAYS.values())
    index = index_for(answer, len(ways))
    return None if index is None else await ways[index](page)


async def _check(values: Values, choose_model: ModelChooser) -> None:
    settings = Settings.from_layers([("your answers", values), ("environment", os.environ)])
    request = Request("", [Message("user", "Say OK.")])
    async with aclosing(choose_model(settings).stream(request)) as chunks:
        if await anext(chunks, None) is None:
            raise AgentError("The server sent no reply.")


def _save(values: Values) -> None:
    path = config_file()
    lines = "".join(f"{name}={_quoted(value)}\n" for name, value in values.items())
    try:
        before = read_text(path).rstrip("\n") + "\n" if path.exists() else ""
        write_atomically(path.resolve(), (before + lines).encode(), 0o600)
    except OSError as error:
        raise SettingsError(f"Cannot save {path}: {cause(error)}.") from error


def _quoted(value: str) -> str:
    escaped = value.replace("\\", "\\\\").replace("'", "\\'")
    return f"'{escaped}'"
