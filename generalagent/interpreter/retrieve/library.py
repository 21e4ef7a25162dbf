"""The user's documents: keeps the index in step with its sources, and searches it."""

import asyncio
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from generalagent import documents
from generalagent.common import access
from generalagent.common.fileio import cause
from generalagent.common.text import counted, listed, well_formed
from generalagent.errors import ActionError, AgentError
from generalagent.events import Notice
from generalagent.interpreter.retrieve.index import Index, fused
from generalagent.interpreter.retrieve.passages import Passage, passages
from generalagent.interpreter.retrieve.sources import MOST_FILES, files_of, is_url
from generalagent.interpreter.session import Session
from generalagent.tools import web

_EMBEDDING_BATCH = 64
_READING_BATCH = 100


class Library:
    """`sources` are URLs and paths, relative to the starting folder if they lie inside it."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._paused_at = 0.0
        self.sources: list[str] = []

    @cached_property
    def _index(self) -> Index:
        path = self._session.folder("index.db")
        try:
            return Index(path)
        except sqlite3.DatabaseError:  # only a cache
            path.unlink(missing_ok=True)
            return Index(path)

    async def add(self, lines: Sequence[str]) -> str:
        """Index what the lines name. Gives a report that names whatever was skipped, and why."""
        before = list(self.sources)
        names: list[str] = []
        problems: dict[str, str] = {}

        def withhold(path: Path) -> None:
            problems[self._name(path)] = "it is named like credentials; give it a line of its own to index it"

        for line in lines:
            line = line.strip("\"'")
            source = line if is_url(line) else self._name(self._session.cwd / os.path.expanduser(line))
            found = [source] if is_url(source) else list(self._files(source, withhold))
            if len(found) > MOST_FILES:
                problems[line] = f"it has over {MOST_FILES:,} files"
            elif not found and not (self._session.root / source).is_dir():
                problems[line] = "there is no such file, and nothing matches it"
            else:
                self.sources = list(dict.fromkeys([*self.sources, source]))
                names += found
        known = await self._refresh(refetch=names)
        problems = {name: why for name, why in problems.items() if name not in names}
        problems |= {name: problem for name in names if (problem := known.get(name))}
        self.sources = [each for each in self.sources if each in before or not (is_url(each) and each in problems)]
        good = [name for name in dict.fromkeys(names) if name not in problems]
        report = [f"Indexed {counted(len(good), 'document')}" + (f": {listed(good, 5)}." if good else ".")]
        report += [f"Skipped {name}: {problem}." for name, problem in islice(problems.items(), 40)]
        report += [f"Skipped {len(problems) - 40:,} more."] if len(problems) > 40 else []
        await self._embed()
        return "\n".join(report)

    async def search(self, question: str, count: int) -> list[Passage]:
        if not self.sources or not question.strip():
            return []
        await self._refresh()
        ranking = self._index.by_words(question, 4 * count)
        if (model := self._session.settings.embedding_model) and (vector := await self._embed(question)):
            ranking = fused(ranking, self._index.by_meaning(vector, model, 4 * count))
        return self._index.passages(ranking[:count])

    def status(self) -> str | None:
        return f"Indexed documents: {listed(self.sources)}" if self.sources else None

    def close(self) -> None:
        if index := self.__dict__.pop("_index", None):
            index.close()

    def _name(self, path: Path) -> str:
        path, root = Path(os.path.normpath(path)), self._session.root
        return well_formed(str(path.relative_to(root) if path.is_relative_to(root) else path))

    def _files(self, source: str, withheld: Callable[[Path], None] = lambda path: None) -> dict[str, Path]:
        found = islice(files_of(self._session.root / source, withheld), MOST_FILES + 1)
        return {self._name(path): path for path in found}

    async def _refresh(self, refetch: Sequence[str] = ()) -> dict[str, str | None]:
        """Read what is new or changed, and drop what is gone. Gives each document's problem, if it has one."""
        if not self._session.folder("index.db").exists():
            self.close()
        index, known = self._index, self._index.documents()
        files = {
            name: path for source in self.sources if not is_url(source) for name, path in self._files(source).items()
        }
        urls = list(filter(is_url, self.sources))
        try:
            for name in known:
                if is_url(name):  # kept, so that a redo needs no network
                    index.activate(name, name in urls)
                elif name not in files:
                    index.remove(name)
            index.commit()
            stamps = {name: _stamp(path) for name, path in files.items()}
            changed = {name: path for name, path in files.items() if stamps[name] != known.get(name, ("",))[0]}
            loaders = _loaders(list(changed.values()))
            for number, (name, load) in enumerate(zip(changed, loaders, strict=True), 1):
                await self._read(name, stamps[name], load, f"{number} of {len(changed)}")
            for url in urls:
                if url in refetch or url not in known:
                    await self._read(url, "", partial(web.fetch_document, url), "fetching")
        finally:
            index.rollback()
        return {name: problem for name, (_, problem) in index.documents().items()}

    async def _read(self, name: str, stamp: str, load: Callable[[], documents.Document], position: str) -> None:
        index, mask = self._index, self._session.secrets.mask
        index.remove(name)
        try:
            await self._pause(f"Indexing {name} ({position})")
            document = await asyncio.to_thread(load) if is_url(name) else load()
            place = None
            for place, text in passages(document):
                index.add(name, place, mask(well_formed(text)))
                await self._pause(f"Indexing {name} ({position}), {place}")
            index.note(name, stamp, None if place else "it has no text")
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
        if not (model := self._session.settings.embedding_model):
            return None
        try:
            last = 0
            while batch := self._index.without_vectors(model, last, _EMBEDDING_BATCH):
                await self._pause(f"Embedding passage {batch[0][0]:,}")
                vectors = await self._session.embed([text for _, text in batch], model)
                for (last, _), vector in zip(batch, vectors, strict=True):
                    self._index.set_vector(last, model, vector)
                self._index.commit()
            masked = self._session.secrets.mask(well_formed(question[:8000]))
            return (await self._session.embed([masked], model))[0] if question else None
        except AgentError as error:
            self._session.bus.emit(Notice(f"EMBEDDING_MODEL failed, so only words are matched. {error}", warning=True))
            return None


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
    try:
        status = path.stat()
    except OSError as error:
        return cause(error)
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
