"""Turns files and web pages into text, with one reader for each format."""

from generalagent.documents.document import Document, Piece
from generalagent.documents.html import html_to_markdown
from generalagent.documents.reading import from_bytes, from_file, needs_reader

__all__ = ["Document", "Piece", "from_bytes", "from_file", "html_to_markdown", "needs_reader"]
