"""Searches the conversation's whole log, which still has the turns that a summary replaced."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing

from generalagent.documents import Document
from generalagent.interpreter.retrieve import terms
from generalagent.interpreter.retrieve.passages import Excerpt, Passage, passages
from generalagent.messages import Message


def search_turns(messages: Sequence[Message], question: str, count: int) -> list[Passage]:
    query = terms.query(question)
    if query is None:
        return []
    rows = ((terms.indexed(excerpt.text), excerpt.place, excerpt.text) for excerpt in _excerpts(messages))
    with closing(sqlite3.connect("")) as db:
        db.execute(f"CREATE VIRTUAL TABLE turns USING fts5 (terms, place UNINDEXED, text UNINDEXED, {terms.TOKENIZER})")
        db.executemany("INSERT INTO turns VALUES (?, ?, ?)", rows)
        found = db.execute("SELECT place, text FROM turns WHERE turns MATCH ? ORDER BY rank LIMIT ?", (query, count))
        return [Passage("this conversation", place, text) for place, text in found]


def _excerpts(messages: Sequence[Message]) -> Iterator[Excerpt]:
    requests = [
        number for number, message in enumerate(messages, 1) if message.role == "user" and message.kind == "message"
    ]
    latest_request = max(requests, default=None)
    for number, message in enumerate(messages, 1):
        # The latest request and earlier searches hold the question's own words, and would only find themselves.
        holds_the_question = number == latest_request or message.name == "retrieve"
        if holds_the_question or message.kind == "summary":
            continue
        author = message.name if message.status else message.role
        lines = enumerate(message.own_text.split("\n"), 1)
        for passage in passages(Document("line", lines)):
            yield Excerpt(f"message {number} ({author})", passage.text)
