"""The user's documents: keeps the index in step with its sources, and searches it."""

import asyncio
import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from generalagent import documents
from generalagent.common import access
from generalagent.common.encoding import codec_named, without_option
from generalagent.common.fileio import cause
from generalagent.common.ignore import Bounds, Ignores, is_ordinary
from generalagent.common.text import well_formed
from generalagent.errors import ActionError, AgentError
from generalagent.events import Notice
from generalagent.interpreter.retrieve import report
from generalagent.interpreter.retrieve.entry import Entry
from generalagent.interpreter.retrieve.follow_up import in_conversation
from generalagent.interpreter.retrieve.index import Index, IndexedDocument, fused
from generalagent.interpreter.retrieve.passages import Passage, masked, passages
from generalagent.interpreter.retrieve.sources import MOST_FILES, files_of, is_url
from generalagent.interpreter.session import Session
from generalagent.tools import web

_EMBEDDING_BATCH = 64
_READING_BATCH = 100
_READERS = 3  # raise it when they give better text, so that what is indexed is read again
_NOT_FOR_THE_MODEL = "only the user can index it, with /read: it is outside the project, private or ignored"
_CANDIDATES_PER_PASSAGE = 4  # how much deeper than the result each ranking goes, before they are fused


class _File(NamedTuple):
    path: Path
    entry: Entry


class Library:
    def __init__(self, session: Session, sources: list[Entry]) -> None:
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

    async def add(self, lines: Sequence[str], by_model: bool = False) -> str:
        """Index what the lines name. Return a report that names whatever was skipped or not read, and why."""
        before = {entry.name for entry in self.sources}
        names: list[str] = []
        problems: dict[str, str] = {}
        for line in lines:
            try:
                names += self._add_source(self._entry(line, by_model), problems)
            except ValueError as error:
                problems[line.strip("\"'")] = str(error)
        # A file that one line withholds may be named by another.
        problems = {name: problem for name, problem in problems.items() if name not in names}
        indexed = await self._refresh(named=set(names))
        asked_for = {name: indexed[name] for name in names if name in indexed}
        problems |= {name: document.problem for name, document in asked_for.items() if document.problem}
        failed_new_urls = {name for name in problems if is_url(name) and name not in before}
        self.sources[:] = [entry for entry in self.sources if entry.name not in failed_new_urls]
        await self._embed()
        good = [name for name in asked_for if name not in problems]
        notes = {name: document.notes for name, document in asked_for.items() if document.notes}
        return "\n".join([report.summary(good), *report.shortfalls(problems, notes)])

    def _entry(self, line: str, by_model: bool) -> Entry:
        """Raises ValueError with the cause, for a line that cannot be taken."""
        written, encoding = without_option(line)
        written = written.strip("\"'")
        path = self._session.cwd / os.path.expanduser(written)
        if by_model and (is_url(written) or not is_ordinary(path, self._session.root)):
            raise ValueError(_NOT_FOR_THE_MODEL)
        return Entry(written if is_url(written) else self._name(path), encoding and codec_named(encoding), by_model)

    def _add_source(self, entry: Entry, problems: dict[str, str]) -> list[str]:
        """Return the names of the documents that a line stands for. What is withheld goes into `problems`."""

        def withhold(path: Path) -> None:
            remedy = "only the user can index it" if entry.by_model else "give it a line of its own to index it"
            problems[self._name(path)] = f"it is named like credentials; {remedy}"

        names = [entry.name] if is_url(entry.name) else list(self._files(entry, withhold))
        if len(names) > MOST_FILES:
            raise ValueError(f"it has over {MOST_FILES:,} files")
        if not names and not (self._session.root / entry.name).is_dir():
            raise ValueError("there is no such file, and nothing matches it")
        others = [each for each in self.sources if (each.name, each.by_model) != (entry.name, entry.by_model)]
        if entry not in self.sources:
            self.sources[:] = [*others, entry]
        return names

    async def search(self, question: str, count: int, earlier: Sequence[str] = ()) -> list[Passage]:
        """`earlier` are the questions that this one may go on from."""
        if not self.sources or not question.strip():
            return []
        await self._refresh()
        candidates = _CANDIDATES_PER_PASSAGE * count
        ranking = self._index.by_words(question, candidates)
        model = self._session.settings.embedding_model
        vector = await self._embed(question)
        if model and vector:
            ranking = fused(ranking, self._index.by_meaning(vector, model, candidates))
        ranking = in_conversation(self._index, earlier, question, ranking, count)
        return self._index.passages(ranking[:count])

    def is_empty(self) -> bool:
        """As of the last search."""
        return not self.sources or self._index.is_empty()

    def close(self) -> None:
        index = self.__dict__.pop("_index", None)  # only if it was opened
        if index:
            index.close()

    def _name(self, path: Path) -> str:
        path = Path(os.path.normpath(path))
        root = self._session.root
        return well_formed(str(path.relative_to(root) if path.is_relative_to(root) else path))

    def _files(self, entry: Entry, withheld: Callable[[Path], None] = lambda path: None) -> dict[str, _File]:
        root = self._session.root
        found = files_of(root / entry.name, withheld)
        if entry.by_model:  # each time, since a file may since have become a link to anything
            found = filter(Bounds(root, Ignores.above(root)).holds, found)
        return {self._name(path): _File(path, entry) for path in islice(found, MOST_FILES + 1)}

    async def _refresh(self, named: Collection[str] = ()) -> dict[str, IndexedDocument]:
        """Read what is new or changed, and drop what is gone. Return what the index then holds.

        `named` are those that a block has just asked for. Its URLs are fetched again, and it makes its own report.
        """
        if not self._session.folder("index.db").exists():
            self.close()
        index = self._index
        known = index.documents()
        urls = {entry.name: entry for entry in self.sources if is_url(entry.name)}
        files: dict[str, _File] = {}
        for entry in sorted(self.sources, key=lambda entry: bool(entry.encoding)):  # a stated encoding prevails
            if not is_url(entry.name):
                files |= self._files(entry)
        try:
            for name in known:
                if is_url(name):  # kept, so that a redo needs no network
                    index.activate(name, name in urls)
                elif name not in files:
                    index.remove(name)
            index.commit()
            await self._read_changed(files, known)
            for url, entry in urls.items():
                if url in named or url not in known:
                    await self._read(url, "", partial(web.fetch_document, url, entry.encoding), "fetching")
        finally:
            index.rollback()
        indexed = index.documents()
        self._tell_of_shortfalls({name: each for name, each in indexed.items() if name not in named}, known)
        return indexed

    def _tell_of_shortfalls(self, now: Mapping[str, IndexedDocument], known: Mapping[str, IndexedDocument]) -> None:
        """Name the gaps in documents that were read again unasked. A new file that is not text is no news."""
        problems = {}
        notes = {}
        for name, document in now.items():
            earlier = known.get(name)
            if document.problem and earlier and not earlier.problem:
                problems[name] = document.problem
            if document.notes and not (earlier and earlier.notes == document.notes):
                notes[name] = document.notes
        if problems or notes:
            self._session.tell("\n".join(report.shortfalls(problems, notes)))

    async def _read_changed(self, files: Mapping[str, _File], known: Mapping[str, IndexedDocument]) -> None:
        stamps = {name: _stamp(file) for name, file in files.items()}
        changed = [name for name in files if name not in known or known[name].stamp != stamps[name]]
        loaders = _loaders([files[name] for name in changed], is_confined=self._session.sandbox is not None)
        for number, name in enumerate(changed, 1):
            with self._looking_up(files[name].entry):
                await self._read(name, stamps[name], next(loaders), f"{number} of {len(changed)}")

    def _looking_up(self, entry: Entry) -> AbstractContextManager[None]:
        """In the sandbox, the model's files are looked up inside, as for `file read`."""
        if self._session.sandbox is None or not entry.by_model:
            return nullcontext()
        from generalagent.interpreter.file.confined import looking_up_inside

        return looking_up_inside(self._session.sandbox)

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
                index.add(name, well_formed(passage.place), self._session.secrets.mask(well_formed(passage.text)))
                await self._pause(f"Indexing {name} ({position}), {passage.place}")
            sentences = filter(None, [*document.notes, document.header_doubt])
            notes = self._session.secrets.mask(well_formed(" ".join(sentences)))
            index.note(name, stamp, None if has_text else "it has no text", notes)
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


def _loaders(files: Sequence[_File], is_confined: bool) -> Iterator[Callable[[], documents.Document]]:
    """A function for each file, that loads it. Small files are read ahead, to save a wait for the child on each."""
    for start in range(0, len(files), _READING_BATCH):
        batch = files[start : start + _READING_BATCH]
        try:
            contents = access.read_small([path for path, entry in batch if not (is_confined and entry.by_model)])
        except OSError:  # each file then reports the cause
            contents = {}
        for path, entry in batch:
            if path in contents:
                yield partial(documents.from_bytes, contents[path], path.suffix.lower(), encoding=entry.encoding)
            else:
                yield partial(documents.from_file, path, encoding=entry.encoding)


def _stamp(file: _File) -> str:
    """A text that changes whenever the file does, or the way to read it."""
    try:
        status = file.path.stat()
    except OSError as error:
        return cause(error)
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {file.entry.encoding} {_READERS}"
