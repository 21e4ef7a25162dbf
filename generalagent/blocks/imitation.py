"""Recognises what a model writes in the place of something real: a result that it made up, or a call as text."""

import re

_OUR_HEADING = re.compile(r"\s*\[[\w-]+ (?:result|output|failed|timeout)\]", re.IGNORECASE)
_RESULT = (
    r"(?:outputs?|results?|stdout|stderr|observation|response|answer|exit (?:code|status)|return value"
    r"|输出|结果|出力|結果|salida|resultado|sortie|résultat|ausgabe|ergebnis)"
)
_KIND = r"(?:(?:the|its|this|actual|expected|tool|code|command|execution|python|shell|bash|运行|执行|実行) ?){0,3}"
_RESULT_LINE = re.compile(
    rf"[\s#*_>\[(-]*{_KIND}{_RESULT}[*_\])]*\s*(?:[:：]|$)"  # a label
    rf"|\s*(?:so,? )?{_KIND}(?:output|result|answer) (?:is|was|shows|showed|says)\b"  # a claim
    r"|\s*(?:it|this|that|which) (?:printed|returned|gave|showed)\b"
    r"|\s*<\|?[\w-]*(?:output|result|response|observation|stdout)[\w-]*[\s|>]"  # a tag
    r"|\s*(?:Traceback \(most|Out\[\d+\]|=> |user:)"
    r"|\s*[-+]?\d[\d.,]*(?<![.,])\s*$",  # a bare number
    re.IGNORECASE,
)
_RESULT_TAGS = ("", "text", "txt", "plaintext", "console", "terminal", "log", "json", "csv", "out", "pycon")
_CALL = re.compile(
    r"""(?<![`"'])(?<![\w,] )"""  # as of a tag that is only spoken of
    r"(?:<\|?(?:\w+:)?(?:tool_calls?|tool_use|function_calls?|python_tag)\w*\|?>|<function=|<invoke name="
    r"|\[TOOL_CALLS\]|<｜tool▁call)"
    r"|<tool_call>\s*[{<]"
)


def is_result_line(line: str) -> bool:
    """Whether a line of prose, coming after an action, passes for that action's result."""
    return is_our_heading(line) or bool(_RESULT_LINE.match(line[:200].rstrip()))


def is_our_heading(line: str) -> bool:
    """Whether it begins as a real result does. A model that writes one goes on to write both sides."""
    return bool(_OUR_HEADING.match(line))


def is_result_fence(info: str) -> bool:
    """Whether a block that opens so, coming after an action, passes for that action's result."""
    info = info.lower()
    return info in _RESULT_TAGS or any(word in info for word in ("output", "result", "stdout", "stderr"))


def has_call_as_text(prose: str) -> bool:
    """Whether it holds a native call that the server did not recognise, and passed on as text."""
    return bool(_CALL.search(prose))
