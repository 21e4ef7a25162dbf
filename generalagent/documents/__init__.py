"""Turns files and web pages into text, with one reader for each format."""

from generalagent.documents.reading import Document, Piece, from_bytes, from_file, html_to_markdown

__all__ = ["Document", "Piece", "from_bytes", "from_file", "html_to_markdown"]
