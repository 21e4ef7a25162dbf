"""Reads a Word file as Word shows it with its changes accepted, through mammoth. A table counts as one paragraph."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from typing import Any

from generalagent.documents import office, word_xml
from generalagent.documents.document import Piece, UnreadableError, unread
from generalagent.documents.html import html_to_markdown
from generalagent.documents.word_numbering import Numbering

LARGEST_XML = 40_000_000
_BODY = re.compile(r"word/document\d*\.xml")
_FOOTNOTES = re.compile(r"word/(?:footnotes|endnotes|comments)\.xml")
_MARGIN = re.compile(r"word/(?P<kind>header|footer)\d*\.xml")
# Bold and italic are dropped, since their marks would split the words that they lie inside.
_STYLES = "b =>\ni =>\nr[style-name='Strong'] =>\ncomment-reference => sup\np[style-name='Title'] => h1:fresh"
_IGNORED_ELEMENT = re.compile(r"An unrecognised element was ignored: (w:altChunk|w:subDoc)")


def paragraphs(data: bytes, notes: list[str]) -> Iterator[Piece]:
    import mammoth

    archive = office.checked_archive(data)
    if sum(member.file_size for member in archive.infolist() if member.filename.endswith(".xml")) > LARGEST_XML:
        raise UnreadableError(f"its text unpacks to over {LARGEST_XML // 10**6} MB")
    left_out: Counter[str] = Counter()
    result = mammoth.convert_to_html(
        _prepared(archive, left_out, notes),
        style_map=_STYLES,
        include_embedded_style_map=False,
        convert_image=mammoth.images.img_element(lambda image: {}),
    )
    left_out["embedded document"] = sum(bool(_IGNORED_ELEMENT.match(each.message)) for each in result.messages)
    notes += unread(left_out)
    text = html_to_markdown(_without_inner_links(result.value))
    for number, paragraph in enumerate([*text.split("\n\n"), *_margins(archive)], 1):
        yield number, paragraph + "\n"


def _prepared(archive: zipfile.ZipFile, left_out: Counter[str], notes: list[str]) -> io.BytesIO:
    """A copy in which what mammoth would drop or get wrong is spelled out as text."""
    from lxml import etree

    names = archive.namelist()
    styles = _part(archive, "word/styles.xml")
    numbering = Numbering(_part(archive, "word/numbering.xml"), styles)
    has_changes = False
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as prepared:
        for name in names:
            if _BODY.fullmatch(name) or _FOOTNOTES.fullmatch(name):
                root = office.parsed(archive, name)
                has_changes = has_changes or word_xml.has_tracked_changes(root)
                word_xml.prepare(root, numbering, left_out)
                prepared.writestr(name, etree.tostring(root))
            elif name == "word/styles.xml":
                prepared.writestr(name, etree.tostring(word_xml.names_only(styles)))
            elif name.endswith((".xml", ".rels")) and name != "word/numbering.xml":
                prepared.writestr(name, archive.read(name))
    if has_changes:
        notes.append("It has tracked changes, and is shown with all of them accepted.")
    return copy


def _part(archive: zipfile.ZipFile, name: str) -> Any:
    return office.parsed(archive, name) if name in archive.namelist() else None


def _without_inner_links(html: str) -> str:
    """Links within the document lead nowhere in text. A footnote keeps its number."""
    html = re.sub(r' ?<a href="#[\w-]+-ref-[^"]*">↑</a>', "", html)
    return re.sub(r'<a href="#[^"]*"', "<a", html)


def _margins(archive: zipfile.ZipFile) -> list[str]:
    """The headers and footers of the pages, once each."""
    texts = []
    for name in sorted(archive.namelist()):
        margin = _MARGIN.fullmatch(name)
        text = word_xml.plain_text(office.parsed(archive, name)) if margin else ""
        if margin and text:
            texts.append(f"[page {margin['kind']}: {text}]")
    return list(dict.fromkeys(texts))
