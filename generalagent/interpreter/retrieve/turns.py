"""Searches the conversation's whole log, which still has the turns that a summary replaced."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing

from generalagent.documents import Document
from generalagent.interpreter.retrieve import terms
from generalagent.interpreter.retrieve.passages import Passage, passages
from generalagent.messages import Message


def search_turns(messages: Sequence[Message], question: str, count: int) -> list[Passage]:
    if (query := terms.query(question)) is None:
        return []
    # The latest request and earlier searches hold the question's own words, and would only find themselves.
    asked = [index for index, message in enumerate(messages) if (message.role, message.kind) == ("user", "message")]
    rows = (
        (terms.indexed(text), f"message {index + 1} ({message.name if message.status else message.role})", text)
        for index, message in enumerate(messages)
        if message.name != "retrieve" and message.kind != "summary" and [index] != asked[-1:]
        for _, text in passages(Document("line", enumerate(message.text.split("\n"), 1)))
    )
    with closing(sqlite3.connect("")) as db:
        db.execute(f"CREATE VIRTUAL TABLE turns USING fts5 (terms, place UNINDEXED, text UNINDEXED, {terms.TOKENIZER})")
        db.executemany("INSERT INTO turns VALUES (?, ?, ?)", rows)
        found = db.execute("SELECT place, text FROM turns WHERE turns MATCH ? ORDER BY rank LIMIT ?", (query, count))
        return [Passage("this conversation", place, text) for place, text in found]
