"""Reads what the user and the model say about a plan: a yes, a no, a question, or that a step is done."""

import re

# After /plan, these are commands and not goals.
START = "start"
CLEAR = "clear"
_COURTESY = r"please|now|thanks|thank you|then|just"
_YES = (
    r"y|yes|yeah|yep|yup|ok|okay|sure|approved?|agreed|lgtm|(?:looks|sounds) (?:good|great|fine)(?: to me)?"
    r"|go|go ahead|go for it|go on|do it|start|proceed|continue|carry on"
    r"|好|好的|是|是的|可以|行|开始|继续|はい|네|예|sí|sì|si|sim|oui|ja|да|tak|evet"
)
_START = r"(?:start|run|go ahead with|carry out) the plan"
_NO = r"n|no|nope|stop|不|不要|いいえ|아니요|não|non|nein|нет|nie|hayır"
_DROP = r"(?:drop|cancel|forget|scrap|abort)(?: it| that| the plan)?|never ?mind"
_GO_ON = (
    r"(?i)\W*((ok|yes|please|now)\W+)*(continue|resume|go on|carry on|keep going|proceed|go$)"
    r"(\W+(with|the|your|plan|please|now|where|you|we|left|off|from))*\W*"
)
_REQUEST = r"(?s)\s*/plan\s+(?P<goal>\S.*)"
_LONGEST_ANSWER = 60  # characters of a yes or a no
_DECORATION = "*_`#.! \t"


def goal_in(text: str) -> str | None:
    """The goal, if the message is `/plan GOAL`."""
    found = re.fullmatch(_REQUEST, text)
    return found["goal"].strip() if found else None


def says_go_on(text: str) -> bool:
    return goal_in(text) == START or bool(re.fullmatch(_GO_ON, text))


def says_start(text: str, was_asked: bool) -> bool:
    """A bare yes counts only if the user `was_asked` about the plan, since it may answer another question."""
    if goal_in(text) == START:
        return True
    return _says_only(text, _START, besides=_YES) or (was_asked and _says_only(text, _YES))


def says_drop(text: str, was_asked: bool) -> bool:
    return _says_only(text, _DROP, besides=_NO) or (was_asked and _says_only(text, _NO))


def _says_only(text: str, phrases: str, besides: str = _COURTESY) -> bool:
    """Whether the text has one of the phrases, and nothing that could qualify it, not even a question mark."""
    if len(text) > _LONGEST_ANSWER:
        return False
    words = re.sub(r"[\s,.!¡。\N{FULLWIDTH COMMA}\N{FULLWIDTH EXCLAMATION MARK}]+", " ", text.lower()).strip(" \"'")
    has_nothing_else = re.fullmatch(rf"(?:(?:{phrases}|{besides}|{_COURTESY}) )+", f"{words} ")
    return bool(has_nothing_else and re.search(rf"\b(?:{phrases})\b", words))


def above_done(reply: str) -> str | None:
    """What a reply says above its last line, if that line is DONE."""
    above, _, last_line = reply.strip().rpartition("\n")
    return above.strip() if last_line.strip(_DECORATION) == "DONE" else None


def says_failed(reply: str) -> bool:
    """Whether the reply begins or ends with the verdict FAILED."""
    return reply.lstrip(_DECORATION + "\n").startswith("FAILED") or reply.rstrip(_DECORATION + "\n").endswith("FAILED")


def asks_something(reply: str) -> bool:
    return bool(re.search(r"\?(?!\w)|\N{FULLWIDTH QUESTION MARK}", reply))
