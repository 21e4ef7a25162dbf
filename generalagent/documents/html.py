"""Reads HTML as Markdown."""

import re
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from generalagent.common.fileio import decode
from generalagent.documents.document import Piece

if TYPE_CHECKING:
    from bs4 import BeautifulSoup

_NOT_FOR_READING = "script, style, noscript, template, svg, iframe, nav, title, [hidden], img[src^='data:']"


def lines(data: bytes, url: str, charset: str | None) -> Iterator[Piece]:
    """Give the lines of the Markdown. With no `charset`, the one that the page declares is used."""
    from bs4.dammit import EncodingDetector

    if not charset:
        charset = EncodingDetector.find_declared_encoding(data, is_html=True)
    html, _encoding = decode(data, charset)
    return enumerate(html_to_markdown(html, url).split("\n"), 1)


def html_to_markdown(html: str, url: str = "") -> str:
    """Give the readable part of a page, with its links made absolute."""
    from bs4 import BeautifulSoup

    with warnings.catch_warnings(action="ignore"):  # about a page that looks like XML, or like a file name
        soup = BeautifulSoup(html.replace("\r\n", "\n"), "lxml")
    title = soup.title.get_text().strip() if soup.title else ""
    base = soup.select_one("base[href]")
    if base:
        url = _absolute(str(base["href"]), url)
    for tag in soup.select(_NOT_FOR_READING):
        tag.extract()
    _make_links_absolute(soup, url)
    text = _convert(soup)
    opening = text[: len(title) + 200]
    text = re.sub(r"\n\s*\n", "\n\n", text).strip()
    if title and title not in opening:
        return f"# {title}\n\n{text}"
    return text


def _make_links_absolute(soup: "BeautifulSoup", url: str) -> None:
    for tag in soup.select("a[href], img[src]"):
        attribute = "href" if tag.name == "a" else "src"
        tag[attribute] = _absolute(str(tag[attribute]), url)


def _absolute(link: str, base: str) -> str:
    try:
        return urljoin(base, link)
    except ValueError:
        return link


def _convert(soup: "BeautifulSoup") -> str:
    from markdownify import MarkdownConverter

    converter = MarkdownConverter(heading_style="ATX", escape_underscores=False, escape_asterisks=False)
    try:
        text: str = converter.convert_soup(soup.main or soup)
    except RecursionError:  # unclosed tags, nested thousands deep
        text = soup.get_text("\n")
    return text
