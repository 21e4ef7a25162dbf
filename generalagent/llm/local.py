"""A Hugging Face chat model, run in this process with transformers. It needs the `local` extra."""

import asyncio
import importlib.util
import io
import os
import threading
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from generalagent.common.text import one_line
from generalagent.errors import ContextOverflowError, ModelError, NoToolsError, SettingsError
from generalagent.events.types import Notice
from generalagent.llm import chat, pictures
from generalagent.llm.base import Chunk, Finish, Model, Request, in_thread
from generalagent.llm.scaling import PictureLimits
from generalagent.messages import MessagePart, Usage

# Small enough for a laptop (8 GB), openly licensed, and tuned to follow instructions and write code.
DEFAULT_MODEL = "Qwen/Qwen3-4B-Instruct-2507"
_LONGEST_CONTEXT = 32_768  # by default, since memory grows with it
_DEFAULT_MAX_TOKENS = 4096
_SMALL_MODEL = 1e9  # parameters
_PICTURE_LIMITS = PictureLimits(edge=1024, count=4)  # each costs much memory and time


class _Pretrained(NamedTuple):
    tokenizer: Any
    network: Any
    processor: Any = None  # only a model that takes pictures has one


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
        if not importlib.util.find_spec("transformers") or not importlib.util.find_spec("torch"):
            raise SettingsError("The local provider needs its extra. In the project's clone: pip install '.[local]'")
        self.name = model
        self.temperature = temperature
        self.max_tokens = max_tokens
        self.context_tokens = context_tokens
        self.parameters = parameters
        self._streaming = stream
        self._has_told_of_pictures = False
        self._lock = threading.Lock()
        self._pretrained: _Pretrained | None = None

    def _load_once(self) -> _Pretrained:
        with self._lock:
            if self._pretrained is None:
                self._pretrained = _load(self.name)
            return self._pretrained

    async def context_limit(self, needed: int = 0) -> int:
        pretrained = self._pretrained or await in_thread(self._load_once)
        trained_for = getattr(pretrained.network.config.get_text_config(), "max_position_embeddings", _LONGEST_CONTEXT)
        wanted = self.context_tokens or _LONGEST_CONTEXT
        return int(min(wanted, trained_for))

    async def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        if request.tools:
            raise NoToolsError(self.name)
        limit = await self.context_limit()
        has_pictures = any(message.images for message in request.messages)
        if has_pictures and not self._has_told_of_pictures and self._load_once().processor is None:
            self._has_told_of_pictures = True
            yield Notice(f"{self.name} does not take pictures here, so it gets a note in the place of each.")
        loop = asyncio.get_running_loop()
        stop = threading.Event()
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
        """Write the reply piece by piece, until it ends or `stop` is set."""
        pretrained = self._load_once()
        inputs = _tokenize(request, pretrained)
        length = _token_count(inputs["input_ids"])
        if length >= limit:
            raise ContextOverflowError(f"The request has {length:,} tokens, and {self.name} takes {limit:,}.", limit)
        most = min(self.max_tokens or _DEFAULT_MAX_TOKENS, limit - length)
        options = {
            "max_new_tokens": most,
            "streamer": _streamer(pretrained.tokenizer, write),
            "stopping_criteria": [lambda *_, **__: stop.is_set()],
            **self._sampling(),
            **self.parameters,
        }
        with self._lock:
            output = pretrained.network.generate(**inputs, **options)
        written = _token_count(output) - length
        return Finish("length" if written >= most else "stop", Usage(length, written))

    def _sampling(self) -> dict[str, Any]:
        if self.temperature is None:
            return {}
        if self.temperature == 0:
            return {"do_sample": False}
        return {"do_sample": True, "temperature": self.temperature}


def _tokenize(request: Request, pretrained: _Pretrained) -> Any:
    limits = _PICTURE_LIMITS if pretrained.processor else PictureLimits(count=0)
    history = pictures.moved_out_of_results(pictures.fitted(request.messages, limits))
    messages = chat.messages(replace(request, messages=history), _as_content_parts, "local", "")
    if pretrained.processor:  # its template reads only lists of parts
        for message in messages:
            if isinstance(message["content"], str):
                message.update(_as_content_parts([message["content"]]))
    inputs = (pretrained.processor or pretrained.tokenizer).apply_chat_template(
        messages, add_generation_prompt=True, tokenize=True, return_tensors="pt", return_dict=True
    )
    return inputs.to(pretrained.network.device)


def _as_content_parts(parts: list[MessagePart]) -> dict[str, Any]:
    return {"content": [_content_part(part) for part in parts]}


def _content_part(part: MessagePart) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    import PIL.Image

    return {"type": "image", "image": PIL.Image.open(io.BytesIO(part.data))}


def _token_count(batch: Any) -> int:
    _rows, tokens = batch.shape
    return int(tokens)


def _streamer(tokenizer: Any, write: Callable[[str], None]) -> Any:
    from transformers import TextStreamer

    streamer: Any = TextStreamer(tokenizer, skip_prompt=True, skip_special_tokens=True)
    streamer.on_finalized_text = lambda text, stream_end=False: write(text)
    return streamer


def _load(name: str) -> _Pretrained:
    """Load a chat model onto the best device."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    pretrained = _find_or_download(name)
    if not (pretrained.processor or pretrained.tokenizer).chat_template:
        raise ModelError(f"{name} is not a chat model: it has no chat template. Check LOCAL_MODEL or --model.")
    torch: Any = importlib.import_module("torch")
    device = torch.accelerator.current_accelerator(check_available=True)
    network = pretrained.network
    if device is None and network.num_parameters() < _SMALL_MODEL:
        network = network.float()  # most CPUs are slow at half precision, and a small model can spare the memory
    return pretrained._replace(network=network.to(device or "cpu"))


def _find_or_download(name: str) -> _Pretrained:
    """Look on the disk first, so that a model needs no network once it is downloaded."""
    transformers: Any = importlib.import_module("transformers")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with suppress(OSError, ValueError):
        return _from_pretrained(transformers, name, offline=True)
    transformers.logging.enable_progress_bar()
    try:
        return _from_pretrained(transformers, name, offline=False)
    except (OSError, ValueError) as error:
        raise ModelError(f"Cannot load {name}. Check LOCAL_MODEL or --model. {one_line(str(error), 300)}") from error


def _from_pretrained(transformers: Any, name: str, offline: bool) -> _Pretrained:
    config = transformers.AutoConfig.from_pretrained(name, local_files_only=offline)
    if type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        return _with_vision(transformers, name, offline)
    network = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="auto", local_files_only=offline)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, local_files_only=offline)
    return _Pretrained(tokenizer, network)


def _with_vision(transformers: Any, name: str, offline: bool) -> _Pretrained:
    network = transformers.AutoModelForImageTextToText.from_pretrained(name, dtype="auto", local_files_only=offline)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, local_files_only=offline)
    try:
        processor = transformers.AutoProcessor.from_pretrained(name, local_files_only=offline)
    except (ImportError, OSError, ValueError):  # many need torchvision, and the model can still read text
        return _Pretrained(tokenizer, network)
    return _Pretrained(tokenizer, network, processor if processor.chat_template else None)
