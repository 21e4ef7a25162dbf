"""Finds passages for a question that may go on from earlier ones, such as "How long do I bake it?"."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from generalagent.interpreter.retrieve import terms
from generalagent.interpreter.retrieve.index import Index
from generalagent.interpreter.retrieve.questions import refers_back

_FOR_OTHER_DOCUMENTS = 2  # places


class _Subject(NamedTuple):
    question: str  # which brought it up
    source: str  # the document that answered that best


def in_conversation(index: Index, earlier: Sequence[str], question: str, ranking: list[int], count: int) -> list[int]:
    """Mend the `ranking` that a question gets by itself, if it is about what was asked before."""
    subject = None
    for asked in earlier:
        if subject is None or not _goes_on(index, subject, asked):
            best = index.passages(index.by_words(asked, 1))
            subject = _Subject(asked, best[0].source) if best else subject
    if subject is None or not _goes_on(index, subject, question):
        return ranking
    own = index.by_words(f"{question} {subject.question}", count, within=subject.source)
    if not refers_back(question):  # it may well be a new question, so the others stay
        return list(dict.fromkeys([*own[:1], *ranking]))
    best_for_question = index.by_words(question, 1, within=subject.source)
    own = list(dict.fromkeys([*own[:1], *best_for_question, *own]))
    lacking = _lacking(index, subject, question)
    others = index.by_words(" ".join(lacking), _FOR_OTHER_DOCUMENTS)
    return own[: count - len(others)] + others


def _goes_on(index: Index, subject: _Subject, question: str) -> bool:
    """Whether the subject's document has all of a question's words, or it refers back and names no other."""
    lacking = _lacking(index, subject, question)
    if not refers_back(question):
        return not lacking and bool(index.by_words(question, 1, within=subject.source))
    for passage in index.passages(index.by_words(" ".join(lacking), 3)):
        first_line = passage.text.partition("\n")[0]
        title = first_line if len(first_line) < 60 and not first_line.endswith((".", "。")) else ""
        if set(lacking) & set(terms.words(f"{Path(passage.source).stem} {title}")):
            return False
    return True


def _lacking(index: Index, subject: _Subject, question: str) -> list[str]:
    """The words of a question that only other documents have."""
    words = terms.words(question)
    return [word for word in words if not index.has(word, within=subject.source) and index.has(word)]
