"""Reads HTML as Markdown."""

import re
import warnings
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from generalagent.common.encoding import decode
from generalagent.documents.document import Document

if TYPE_CHECKING:
    from bs4 import BeautifulSoup

_NOT_FOR_READING = "script, style, noscript, template, nav, title, [hidden]:not([hidden=until-found])"
_STRUCK = re.compile("line-through", re.IGNORECASE)


def read(data: bytes, url: str, charset: str | None, encoding: str | None) -> Document:
    """Give the lines of the Markdown. With no `charset`, the one that the page declares is used."""
    from bs4.dammit import EncodingDetector

    decoded = decode(data, encoding, charset or EncodingDetector.find_declared_encoding(data, is_html=True))
    notes = decoded.notes
    lines = html_to_markdown(decoded.text, url, notes).split("\n")
    return Document("text line", enumerate(lines, 1), notes=notes)


def html_to_markdown(html: str, url: str = "", notes: list[str] | None = None) -> str:
    """Give the readable part of a page, with its links made absolute. What had to be guessed is added to `notes`."""
    from bs4 import BeautifulSoup

    with warnings.catch_warnings(action="ignore"):  # about a page that looks like XML, or like a file name
        soup = BeautifulSoup(re.sub(r"\r\n?", "\n", html), "lxml")
    title = soup.title.get_text().strip() if soup.title and not soup.title.find_parent("svg") else ""
    base = soup.select_one("base[href]")
    if base:
        url = _absolute(str(base["href"]), url)
    for tag in soup.select(_NOT_FOR_READING):
        tag.extract()
    _make_links_absolute(soup, url)
    _mark_struck_blocks(soup)
    text = _convert(soup, [] if notes is None else notes)
    opening = text[: len(title) + 200]
    text = re.sub(r"\n\s*\n", "\n\n", text.replace("\u00ad", "")).strip()
    if title and title not in opening:
        return f"# {title}\n\n{text}"
    return text


def _make_links_absolute(soup: "BeautifulSoup", url: str) -> None:
    for tag in soup.select("a[href], img[src], iframe[src]"):
        attribute = "href" if tag.name == "a" else "src"
        tag[attribute] = _absolute(str(tag[attribute]), url)


def _mark_struck_blocks(soup: "BeautifulSoup") -> None:
    """A style may strike out a whole paragraph, cell or row. The converter sees to spans."""
    for tag in soup.find_all(style=_STRUCK):
        if tag.name in ("span", "del", "s", "strike"):
            continue
        for words in list(tag.strings):
            if words.strip() and words.parent and words.parent.name != "del":
                words.wrap(soup.new_tag("del"))


def _absolute(link: str, base: str) -> str:
    try:
        return urljoin(base, link)
    except ValueError:
        return link


def _convert(soup: "BeautifulSoup", notes: list[str]) -> str:
    from generalagent.documents.markdown import Converter

    mains = [main for main in soup.find_all("main") if any(main.stripped_strings)]  # a script may fill it later
    converter = Converter()
    try:
        text: str = converter.convert_soup(mains[0] if len(mains) == 1 else soup)
        notes += converter.notes()
    except RecursionError:  # unclosed tags, nested thousands deep
        text = soup.get_text("\n")
    return text
