"""A Hugging Face chat model, run in this process with transformers. It needs the `local` extra."""

import asyncio
import importlib.util
import os
import threading
from collections.abc import AsyncGenerator, Callable
from typing import Any

from generalagent.common.text import one_line
from generalagent.errors import ContextOverflowError, ModelError, NoToolsError, SettingsError
from generalagent.llm import chat
from generalagent.llm.base import Chunk, Finish, Model, Request, in_thread
from generalagent.messages import Usage

# Small enough for a laptop (8 GB), openly licensed, and tuned to follow instructions and write code.
DEFAULT_MODEL = "Qwen/Qwen3-4B-Instruct-2507"
_LONGEST_CONTEXT = 32_768  # by default, since memory grows with it


class LocalModel(Model):
    """`model` is a name on the Hugging Face hub, or a folder. `parameters` go to `generate`."""

    provider = "local"

    def __init__(
        self,
        model: str = DEFAULT_MODEL,
        *,
        temperature: float | None = None,
        max_tokens: int | None = None,
        context_tokens: int | None = None,
        stream: bool = True,
        **parameters: Any,
    ) -> None:
        if not all(map(importlib.util.find_spec, ("transformers", "torch"))):
            raise SettingsError("The local provider needs its extra. In the project's clone: pip install '.[local]'")
        self.name, self.temperature, self.max_tokens = model, temperature, max_tokens
        self.context_tokens, self.parameters, self._streaming = context_tokens, parameters, stream
        self._lock = threading.Lock()
        self._loaded: tuple[Any, Any] | None = None

    def _load(self) -> tuple[Any, Any]:
        with self._lock:
            self._loaded = self._loaded or _load(self.name)
            return self._loaded

    async def context_limit(self, needed: int = 0) -> int:
        _, network = self._loaded or await in_thread(self._load)
        trained = getattr(network.config, "max_position_embeddings", _LONGEST_CONTEXT)
        return int(min(self.context_tokens or _LONGEST_CONTEXT, trained))

    async def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        if request.tools:
            raise NoToolsError(self.name)
        loop, stop, limit = asyncio.get_running_loop(), threading.Event(), await self.context_limit()
        pieces: asyncio.Queue[str | None] = asyncio.Queue()

        def write(text: str) -> None:
            if not stop.is_set():
                loop.call_soon_threadsafe(pieces.put_nowait, text)

        # Not a daemon thread: the process must not end in the middle of torch's work.
        work = loop.run_in_executor(None, self._generate, request, limit, write, stop)
        work.add_done_callback(lambda _: pieces.put_nowait(None))
        try:
            if not self._streaming:
                await asyncio.wait([work])
            while (piece := await pieces.get()) is not None:
                yield piece
            yield await work
        finally:
            stop.set()

    def _generate(self, request: Request, limit: int, write: Callable[[str], None], stop: threading.Event) -> Finish:
        from transformers import TextStreamer

        tokenizer, network = self._load()
        inputs = tokenizer.apply_chat_template(
            chat.messages(request), add_generation_prompt=True, return_tensors="pt", return_dict=True
        ).to(network.device)
        length = inputs["input_ids"].shape[1]
        if length >= limit:
            raise ContextOverflowError(f"The request has {length:,} tokens, and {self.name} takes {limit:,}.", limit)
        most = min(self.max_tokens or 4096, limit - length)
        streamer: Any = TextStreamer(tokenizer, skip_prompt=True, skip_special_tokens=True)
        streamer.on_finalized_text = lambda text, stream_end=False: write(text)
        options = {"max_new_tokens": most, "streamer": streamer, "stopping_criteria": [lambda *_, **__: stop.is_set()]}
        if self.temperature is not None:
            options |= (
                {"do_sample": True, "temperature": self.temperature} if self.temperature else {"do_sample": False}
            )
        with self._lock:
            written = network.generate(**inputs, **options | self.parameters).shape[1] - length
        return Finish("length" if written >= most else "stop", Usage(length, written))


def _load(name: str) -> tuple[Any, Any]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    transformers: Any = importlib.import_module("transformers")
    torch: Any = importlib.import_module("torch")
    transformers.logging.set_verbosity_error()
    for offline in (True, False):  # once it is downloaded, it needs no network
        (transformers.logging.disable_progress_bar if offline else transformers.logging.enable_progress_bar)()
        try:
            network = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="auto", local_files_only=offline)
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, local_files_only=offline)
            break
        except (OSError, ValueError) as error:
            if not offline:
                raise ModelError(
                    f"Cannot load {name}. Check LOCAL_MODEL or --model. {one_line(str(error), 300)}"
                ) from error
    if not tokenizer.chat_template:
        raise ModelError(f"{name} is not a chat model: it has no chat template. Check LOCAL_MODEL or --model.")
    device = torch.accelerator.current_accelerator(check_available=True)
    if device is None and network.num_parameters() < 1e9:
        network = network.float()  # most CPUs are slow at half precision, and a small model can spare the memory
    return tokenizer, network.to(device or "cpu")
