"""Judges a message by its wording: whether it asks for anything, and whether it leans on an earlier question."""

import re

from generalagent.blocks.fences import without_blocks
from generalagent.interpreter.retrieve import terms
from generalagent.messages import Message

_REMEMBERED = 8  # questions
_COURTESY = re.compile(
    r"(?i)\b(?:thanks?|thx|ty|cheers|ok|okay|great|cool|nice|perfect|awesome|excellent|brilliant|good|fine|yes|yeah|yep"
    r"|no|nope|sure|alright|hi|hello|hey|bye|goodbye|got it|i see|understood|makes sense|sounds good|never mind"
    r"|merci|danke|gracias|grazie|obrigad[oa]|bedankt|tack|спасибо)\b"
    r"|谢谢|謝謝|多谢|感谢|好的|明白|知道了|你好|再见|ありがとう|감사합니다|고마워"
)
_FILLER = re.compile(
    r"(?i)\b(?:very|much|lot|lots|many|really|again|all|help|helps|helped|helpful|useful|needed|now|just|exactly"
    r"|appreciated?|works|worked|morning|evening|night|beaucoup|bien|vielen|schön|sehr|muchas|mille|muito|большое)\b"
    r"|非常|[你您了啦啊]|ございま(?:す|した)|どうも"
)
_QUESTION = re.compile(r"(?i)^\W*(?:what|which|who|when|where|why|how|is|are)\b|\bthe \w+\?")
_REFERS_BACK = re.compile(
    r"(?i)\b(?:it|its|they|them|their|those|these|he|she|him|his|her|ça|cela|eso|davon|dafür|его|её|их)\b"
    r"|\b(?:that|this)(?: one\b|\W*$)|^\W*and\b|(?<!其)[它他她]|[这那][个道份]|それ|その|그것|그거"
)
_REPORT = re.compile(r"(?m)(?:Indexed [\d,]+ documents?\b|^Skipped |^Note on ).*")  # it replaces a `read` block


def is_courtesy(text: str) -> bool:
    """Whether it says no more than "thanks", "hello" or the like."""
    if _QUESTION.search(text):  # in "How much is the fine?", such a word is the subject
        return False
    rest, courtesies = _COURTESY.subn(" ", text)
    return courtesies > 0 and not re.search(r"[^\W_]", " ".join(terms.words(_FILLER.sub(" ", rest))))


def refers_back(text: str) -> bool:
    return bool(_REFERS_BACK.search(text))


def earlier_questions(history: list[Message]) -> list[str]:
    """What the user asked before the latest message, the oldest first."""
    typed = [message.content for message in history if message.role == "user" and message.kind == "message"]
    texts = [_REPORT.sub("", without_blocks(text[:10_000], "read")).strip() for text in typed[-_REMEMBERED - 1 : -1]]
    return [text for text in texts if text and not is_courtesy(text)]
