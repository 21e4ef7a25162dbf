"""Reads a Word file as Word shows it with its changes accepted, through mammoth. A table counts as one paragraph."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from generalagent.documents import office, word_runs, word_xml
from generalagent.documents.document import Piece, UnreadableError, unread
from generalagent.documents.html import html_to_markdown
from generalagent.documents.word_numbering import Numbering

LARGEST_XML = 40_000_000
_BODY = re.compile(r"word/document\d*\.xml")
_FOOTNOTES = re.compile(r"word/(?:footnotes|endnotes|comments)\.xml")
_MARGIN = re.compile(r"word/(?P<kind>header|footer)\d*\.xml")
# Bold and italic are dropped, since their marks would split the words that they lie inside.
_STYLES = "b =>\ni =>\nr[style-name='Strong'] =>\ncomment-reference => sup\np[style-name='Title'] => h1:fresh"
# What mammoth's warnings mean.
_IGNORED = {
    "embedded document": re.compile(r"An unrecognised element was ignored: (w:altChunk|w:subDoc)"),
    "symbol": re.compile(r"A w:sym element with an unsupported character"),
}


def paragraphs(data: bytes, notes: list[str]) -> Iterator[Piece]:
    archive = office.checked_archive(data)
    if sum(member.file_size for member in archive.infolist() if member.filename.endswith(".xml")) > LARGEST_XML:
        raise UnreadableError(f"its text unpacks to over {LARGEST_XML // 10**6} MB")
    reader = _Reader(archive)
    guesses: list[str] = []
    texts = [*reader.body(guesses).split("\n\n"), *reader.margins()]
    if reader.has_changes:
        notes.append("It has tracked changes, and is shown with all of them accepted.")
    notes += unread(reader.left_out) + guesses
    for number, paragraph in enumerate(texts, 1):
        yield number, paragraph + "\n"


class _Reader:
    """Gives mammoth copies in which what it would drop or get wrong is spelled out."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.left_out: Counter[str] = Counter()
        self.has_changes = False
        self._archive = archive
        self._styles = self._part("word/styles.xml")
        self._run_styles = word_runs.Styles(self._styles)
        self._numbering = Numbering(self._part("word/numbering.xml"), self._styles)

    def body(self, notes: list[str]) -> str:
        parts = {}
        for name in self._archive.namelist():
            if _BODY.fullmatch(name) or _FOOTNOTES.fullmatch(name):
                parts[name] = self._prepared(self._part(name))
            elif name == "word/styles.xml":
                parts[name] = _written(word_xml.names_only(self._styles))
            elif name.endswith((".xml", ".rels")) and name != "word/numbering.xml":
                parts[name] = self._archive.read(name)
        return self._markdown(parts, notes)

    def margins(self) -> list[str]:
        """The headers and footers of the pages, once each."""
        texts = []
        for name in sorted(self._archive.namelist()):
            margin = _MARGIN.fullmatch(name)
            text = self._margin(name) if margin else ""
            if margin and text:
                texts.append(f"[page {margin['kind']}: {text}]")
        return list(dict.fromkeys(texts))

    def _margin(self, name: str) -> str:
        parts = {"word/document.xml": self._prepared(word_xml.as_document(self._part(name)))}
        links = name.replace("word/", "word/_rels/") + ".rels"
        if links in self._archive.namelist():
            parts["word/_rels/document.xml.rels"] = self._archive.read(links)
        return " ".join(self._markdown(parts).split())

    def _part(self, name: str) -> Any:
        return office.parsed(self._archive, name) if name in self._archive.namelist() else None

    def _prepared(self, root: Any) -> bytes:
        self.has_changes = self.has_changes or word_xml.has_tracked_changes(root)
        word_xml.prepare(root, self._numbering, self._run_styles, self.left_out)
        return _written(root)

    def _markdown(self, parts: Mapping[str, bytes], notes: list[str] | None = None) -> str:
        import mammoth

        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w") as archive:
            for name, content in parts.items():
                archive.writestr(name, content)
        result = mammoth.convert_to_html(
            copy,
            style_map=_STYLES,
            include_embedded_style_map=False,
            convert_image=mammoth.images.img_element(lambda image: {}),
        )
        for kind, warning in _IGNORED.items():
            self.left_out[kind] += sum(bool(warning.match(each.message)) for each in result.messages)
        return html_to_markdown(_without_inner_links(result.value), notes=notes)


def _written(root: Any) -> bytes:
    from lxml import etree

    return bytes(etree.tostring(root))


def _without_inner_links(html: str) -> str:
    """Links within the document lead nowhere in text. A footnote keeps its number."""
    html = re.sub(r' ?<a href="#[\w-]+-ref-[^"]*">↑</a>', "", html)
    return re.sub(r'<a href="#[^"]*"', "<a", html)
