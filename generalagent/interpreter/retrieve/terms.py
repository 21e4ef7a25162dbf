"""Turns text into terms for SQLite's FTS5, for languages with and without spaces."""

import re
import unicodedata

TOKENIZER = "tokenize = \"porter unicode61 remove_diacritics 2 categories 'L* N* Co Mc Mn'\""
# Thai, Lao, Burmese, Khmer, kana, Han and Hangul. FTS5 would take a whole run of these for one word.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f]+"
)
_SEPARATORS = re.compile(r"[\s!-/:-@\[-`{-~\u2000-\u206f\u3000-\u303f\0]+")
_COMPOUND = re.compile(r"\b(?=([^\W\d_]+)-([^\W\d_]+))")
_LONGEST_QUESTION = 10_000  # characters
_MOST_TERMS = 100
_COMMON = set(
    re.findall(
        r"\w+",
        """a about an and are as at be been but by can could did do does for from had has have how i if in into is it
        its me my of on or our please s so t than thanks that the their them then there these they this those to us
        was we were what when where which who whom whose why will with would you your""",
    )
)


def _pairs(run: str) -> str:
    """The overlapping pairs of characters in a run, and then its last character."""
    return " ".join(run[index : index + 2] for index in range(len(run)))


def indexed(text: str) -> str:
    """Each unspaced run becomes its overlapping pairs of characters, and its last character."""
    if text.isascii():
        return text
    return _UNSPACED.sub(lambda run: f" {_pairs(run[0])} ", unicodedata.normalize("NFKC", text))


def words(text: str) -> list[str]:
    """What is worth searching for in a text, once each: its words, and the pairs of its unspaced runs."""
    text = unicodedata.normalize("NFKC", text[:_LONGEST_QUESTION]).lower()
    spaced = _UNSPACED.sub(lambda run: f" {_pairs(run[0])[:-1] or run[0]} ", text)  # only the pairs, if it has any
    found = [word for word in _SEPARATORS.split(spaced) if word and word not in _COMMON]
    return list(dict.fromkeys(found))[:_MOST_TERMS]


def query(text: str) -> str | None:
    """An FTS5 query for any of the text's words. Each is quoted, so that nothing in it is syntax."""
    return " OR ".join(map(_term, [*words(text), *_without_hyphens(text)])) or None


def _without_hyphens(text: str) -> list[str]:
    """Each compound as one word, which is how it is read where a PDF breaks it over two lines."""
    pairs = _COMPOUND.findall(text[:_LONGEST_QUESTION].lower())
    return list(dict.fromkeys(head + tail for head, tail in pairs))[:_MOST_TERMS]


def _term(word: str) -> str:
    is_lone_character = len(word) == 1 and _UNSPACED.match(word)
    return f'"{word}"*' if is_lone_character else f'"{word}"'  # the first finds any pair that it begins
