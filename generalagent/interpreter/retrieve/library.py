"""The user's documents: keeps the index in step with its sources, and searches it."""

import asyncio
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from generalagent import documents
from generalagent.common import access
from generalagent.common.fileio import cause
from generalagent.common.text import counted, listed, well_formed
from generalagent.errors import ActionError, AgentError
from generalagent.events import Notice
from generalagent.interpreter.retrieve.index import Index, IndexedDocument, fused
from generalagent.interpreter.retrieve.passages import Passage, masked, passages
from generalagent.interpreter.retrieve.sources import MOST_FILES, files_of, is_url
from generalagent.interpreter.session import Session
from generalagent.tools import web

_EMBEDDING_BATCH = 64
_READING_BATCH = 100
_MOST_PROBLEMS_SHOWN = 40
_CANDIDATES_PER_PASSAGE = 4  # how much deeper than the result each ranking goes, before they are fused


class Library:
    """`sources` are URLs and paths, relative to the starting folder if they lie inside it."""

    def __init__(self, session: Session, sources: list[str]) -> None:
        self._session = session
        self._paused_at = 0.0
        self.sources = sources

    @cached_property
    def _index(self) -> Index:
        path = self._session.folder("index.db")
        try:
            return Index(path)
        except sqlite3.DatabaseError:  # only a cache
            path.unlink(missing_ok=True)
            return Index(path)

    async def add(self, lines: Sequence[str]) -> str:
        """Index what the lines name. Return a report that names whatever was skipped, and why."""
        before = list(self.sources)
        names: list[str] = []
        problems: dict[str, str] = {}
        for line in lines:
            names += self._add_source(line.strip("\"'"), problems)
        # A file that one line withholds may be named by another.
        problems = {name: problem for name, problem in problems.items() if name not in names}
        indexed = await self._refresh(refetch=names)
        for name in names:
            document = indexed.get(name)
            if document and document.problem:
                problems[name] = document.problem
        failed_new_urls = {name for name in problems if is_url(name) and name not in before}
        self.sources[:] = [source for source in self.sources if source not in failed_new_urls]
        await self._embed()
        return _report(names, problems)

    def _add_source(self, line: str, problems: dict[str, str]) -> list[str]:
        """Return the names of the documents that a line stands for. What is skipped goes into `problems`."""

        def withhold(path: Path) -> None:
            problems[self._name(path)] = "it is named like credentials; give it a line of its own to index it"

        source = line if is_url(line) else self._name(self._session.cwd / os.path.expanduser(line))
        names = [source] if is_url(source) else list(self._files(source, withhold))
        if len(names) > MOST_FILES:
            problems[line] = f"it has over {MOST_FILES:,} files"
            return []
        if not names and not (self._session.root / source).is_dir():
            problems[line] = "there is no such file, and nothing matches it"
            return []
        if source not in self.sources:
            self.sources.append(source)
        return names

    async def search(self, question: str, count: int) -> list[Passage]:
        if not self.sources or not question.strip():
            return []
        await self._refresh()
        candidates = _CANDIDATES_PER_PASSAGE * count
        ranking = self._index.by_words(question, candidates)
        model = self._session.settings.embedding_model
        vector = await self._embed(question)
        if model and vector:
            ranking = fused(ranking, self._index.by_meaning(vector, model, candidates))
        return self._index.passages(ranking[:count])

    def close(self) -> None:
        index = self.__dict__.pop("_index", None)  # only if it was opened
        if index:
            index.close()

    def _name(self, path: Path) -> str:
        path = Path(os.path.normpath(path))
        root = self._session.root
        return well_formed(str(path.relative_to(root) if path.is_relative_to(root) else path))

    def _files(self, source: str, withheld: Callable[[Path], None] = lambda path: None) -> dict[str, Path]:
        found = islice(files_of(self._session.root / source, withheld), MOST_FILES + 1)
        return {self._name(path): path for path in found}

    async def _refresh(self, refetch: Sequence[str] = ()) -> dict[str, IndexedDocument]:
        """Read what is new or changed, and drop what is gone. Return what the index then holds."""
        if not self._session.folder("index.db").exists():
            self.close()
        index = self._index
        known = index.documents()
        urls = [source for source in self.sources if is_url(source)]
        files: dict[str, Path] = {}
        for source in self.sources:
            if not is_url(source):
                files |= self._files(source)
        try:
            for name in known:
                if is_url(name):  # kept, so that a redo needs no network
                    index.activate(name, name in urls)
                elif name not in files:
                    index.remove(name)
            index.commit()
            await self._read_changed(files, known)
            for url in urls:
                if url in refetch or url not in known:
                    await self._read(url, "", partial(web.fetch_document, url), "fetching")
        finally:
            index.rollback()
        return index.documents()

    async def _read_changed(self, files: Mapping[str, Path], known: Mapping[str, IndexedDocument]) -> None:
        stamps = {name: _stamp(path) for name, path in files.items()}
        changed = [name for name in files if name not in known or known[name].stamp != stamps[name]]
        loaders = _loaders([files[name] for name in changed])
        for number, name in enumerate(changed, 1):
            await self._read(name, stamps[name], next(loaders), f"{number} of {len(changed)}")

    async def _read(self, name: str, stamp: str, load: Callable[[], documents.Document], position: str) -> None:
        """Index one document anew, or note why that cannot be done."""
        index = self._index
        index.remove(name)
        try:
            await self._pause(f"Indexing {name} ({position})")
            document = await asyncio.to_thread(load) if is_url(name) else load()
            has_text = False
            for passage in passages(masked(document, self._session.secrets)):
                has_text = True
                index.add(name, passage.place, self._session.secrets.mask(well_formed(passage.text)))
                await self._pause(f"Indexing {name} ({position}), {passage.place}")
            index.note(name, stamp, None if has_text else "it has no text")
        except (OSError, ValueError, ActionError) as error:
            index.rollback()
            if not is_url(name):  # a page that cannot be fetched now keeps its last copy
                index.remove(name)
            if isinstance(error, ChildProcessError):  # no fault of the file, so it is tried again
                stamp = ""
            index.note(name, stamp, cause(error).rstrip("."))
        index.commit()

    async def _pause(self, progress: str) -> None:
        """Now and then, show progress and let Ctrl-C in."""
        if time.monotonic() - self._paused_at > 0.1:
            self._session.progress(progress)
            await asyncio.sleep(0)
            self._paused_at = time.monotonic()

    async def _embed(self, question: str = "") -> list[float] | None:
        """Embed the passages that need it, and the question. If that fails, words alone still find passages."""
        model = self._session.settings.embedding_model
        if not model:
            return None
        try:
            await self._embed_passages(model)
            if not question:
                return None
            shown = self._session.secrets.mask(well_formed(question))[:8000]
            vectors = await self._session.embed([shown], model)
            return vectors[0]
        except AgentError as error:
            self._session.bus.emit(Notice(f"EMBEDDING_MODEL failed, so only words are matched. {error}", warning=True))
            return None

    async def _embed_passages(self, model: str) -> None:
        last = 0
        while batch := self._index.without_vectors(model, after=last, count=_EMBEDDING_BATCH):
            await self._pause(f"Embedding passage {batch[0].number:,}")
            vectors = await self._session.embed([passage.text for passage in batch], model)
            for passage, vector in zip(batch, vectors, strict=True):
                self._index.set_vector(passage.number, model, vector)
            self._index.commit()
            last = batch[-1].number


def _report(names: Sequence[str], problems: Mapping[str, str]) -> str:
    good = [name for name in dict.fromkeys(names) if name not in problems]
    which = f": {listed(good, 5)}" if good else ""
    lines = [f"Indexed {counted(len(good), 'document')}{which}."]
    for name, problem in islice(problems.items(), _MOST_PROBLEMS_SHOWN):
        lines.append(f"Skipped {name}: {problem}.")
    if len(problems) > _MOST_PROBLEMS_SHOWN:
        lines.append(f"Skipped {len(problems) - _MOST_PROBLEMS_SHOWN:,} more.")
    return "\n".join(lines)


def _loaders(paths: Sequence[Path]) -> Iterator[Callable[[], documents.Document]]:
    """A function for each file, that loads it. Small files are read ahead, to save a wait for the child on each."""
    for start in range(0, len(paths), _READING_BATCH):
        batch = paths[start : start + _READING_BATCH]
        try:
            contents = access.read_small(batch)
        except OSError:  # each file then reports the cause
            contents = {}
        for path in batch:
            if path in contents:
                yield partial(documents.from_bytes, contents[path], path.suffix.lower())
            else:
                yield partial(documents.from_file, path)


def _stamp(path: Path) -> str:
    """A text that changes whenever the file does."""
    try:
        status = path.stat()
    except OSError as error:
        return cause(error)
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
