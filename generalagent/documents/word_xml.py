"""Rewrites the parts of a Word file's XML that mammoth would drop or get wrong."""

from collections import Counter
from typing import Any

from generalagent.documents import word_runs
from generalagent.documents.office import attribute, embedded_kind, name_of
from generalagent.documents.word_numbering import Numbering

_WRAPPERS = ("fldSimple", "dir", "bdo")  # whose content is ordinary text
# How the parts of an equation are written in a line.
_FORMULAS = {
    "f": "({num})/({den})",
    "sSup": "{e}^({sup})",
    "sSub": "{e}_({sub})",
    "sSubSup": "{e}_({sub})^({sup})",
    "rad": "({e})^(1/{deg})",
}
_PLAIN_IN_FORMULAS = ("oMath", "r", "t", "e", "num", "den", "sup", "sub", "deg", "func", "fName", "ins")


def has_tracked_changes(root: Any) -> bool:
    return next(root.iter("{*}ins", "{*}del", "{*}moveTo"), None) is not None


def prepare(root: Any, numbering: Numbering, styles: word_runs.Styles, left_out: Counter[str]) -> None:
    """Change a part in place, and count in `left_out` what no text can stand for."""
    word = root.tag.removesuffix(name_of(root))  # the namespace, in its braces
    for graphic in root.iter("{*}graphicData"):
        if embedded_kind(graphic):
            left_out[embedded_kind(graphic)] += 1
    left_out["embedded object"] += len(root.findall(".//{*}OLEObject"))
    left_out["picture"] += sum(not _is_repeat(each) for each in root.iterfind(".//{*}pict//{*}imagedata"))
    for element in list(root.iter("{*}oMath")):
        _replace_formula(element, word, left_out)
    for element in root.iter("{*}oMathPara", *(word + name for name in _WRAPPERS)):
        element.tag = word + "smartTag"
    for run in list(root.iter(word + "r")):
        word_runs.prepare(run, word, styles, left_out)
        _replace_parts(run, word)
    for bookmark in list(root.iter(word + "bookmarkStart")):  # with one among its rows, mammoth merges no cells
        bookmark.getparent().remove(bookmark)
    for row in root.iter(word + "tr"):
        _merge_across(row, word)
        _indent(row, word)
    for paragraph in root.iter(word + "p"):
        _keep_last_mark(paragraph)
        is_deleted = paragraph.find("{*}pPr/{*}rPr/{*}del") is not None
        label = "" if is_deleted else numbering.label(paragraph)
        if label:
            paragraph.insert(0, _run(paragraph, word, f"{label} "))
    for element in root.findall(".//{*}numPr"):  # the labels are text by now, and mammoth must not count again
        element.getparent().remove(element)


def as_document(margin: Any) -> Any:
    """Make a document of a page's header or footer, since mammoth reads only those."""
    word = margin.tag.removesuffix(name_of(margin))
    document = margin.makeelement(word + "document")
    margin.tag = word + "body"
    document.append(margin)
    return document


def names_only(styles: Any) -> Any:
    """A copy of the styles with only what mammoth uses. The rest is most of a short document, and slow to parse."""
    copy = styles.makeelement(styles.tag)
    for style in styles.iterfind("{*}style"):
        copy.append(style.makeelement(style.tag, style.attrib))
        copy[-1].extend(name.makeelement(name.tag, name.attrib) for name in style.iterfind("{*}name"))
    return copy


def _is_repeat(element: Any) -> bool:
    """Word stores some things a second time, for older programs."""
    return next(element.iterancestors("{*}Fallback"), None) is not None


def _replace_parts(run: Any, word: str) -> None:
    for part in list(run):
        name = name_of(part)
        if name == "ruby":  # a reading above the text; the text itself is in its base
            run.replace(part, _run(run, word, "".join(part.find("{*}rubyBase").itertext())))
        elif name in ("cr", "ptab") or (name == "br" and attribute(part, "type") in ("page", "column")):
            run.replace(part, run.makeelement(word + "br"))
        elif name == "fldChar" and part.find(".//{*}ddList") is not None:
            choices = part.findall(".//{*}listEntry")
            chosen = int(attribute(part.find(".//{*}result"), "val", "0"))
            run.append(_run(run, word, "".join(attribute(each, "val") for each in choices[chosen : chosen + 1])))


def _keep_last_mark(paragraph: Any) -> None:
    """A paragraph whose mark is deleted joins the next. With none beside it, mammoth would lose or misplace it."""
    deletion = paragraph.find("{*}pPr/{*}rPr/{*}del")
    if deletion is None or paragraph.find(".//{*}t") is None:
        return
    following = next(paragraph.itersiblings("{*}p", "{*}tbl"), None)
    if following is None or name_of(following) == "tbl":
        deletion.getparent().remove(deletion)


def _merge_across(row: Any, word: str) -> None:
    """Older programs mark each cell of a merge, where mammoth knows only a cell's span."""
    first = None  # the properties of the cell that begins the merge
    for cell in row.findall("{*}tc"):
        mark = cell.find("{*}tcPr/{*}hMerge")
        if mark is None or attribute(mark, "val") == "restart":
            first = None if mark is None else mark.getparent()
        elif first is not None and cell.find(".//{*}t") is None:
            span = first.find("{*}gridSpan")
            if span is None:
                span = first.makeelement(word + "gridSpan")
                first.append(span)
            added = int(attribute(cell.find("{*}tcPr/{*}gridSpan"), "val", "1"))
            span.set(word + "val", str(int(attribute(span, "val", "1")) + added))
            row.remove(cell)


def _indent(row: Any, word: str) -> None:
    """A row may begin some columns in."""
    skipped = int(attribute(row.find("{*}trPr/{*}gridBefore"), "val", "0"))
    for _ in range(min(skipped, 100)):
        row.insert(0, row.makeelement(word + "tc"))


def _replace_formula(element: Any, word: str, left_out: Counter[str]) -> None:
    try:
        text = _in_a_line(element)
    except LookupError:
        left_out["equation"] += 1
        text = "[equation]"
    element.getparent().replace(element, _run(element, word, text))


def _in_a_line(element: Any) -> str:
    """Raises LookupError for a construction, such as a matrix, that has no form here."""
    name = name_of(element)
    if name.endswith("Pr") or name == "del":
        return ""
    parts = [(name_of(child), _in_a_line(child)) for child in element]
    if name in _PLAIN_IN_FORMULAS:
        return (element.text or "") if name == "t" else "".join(text for _, text in parts)
    if name == "d":
        opening = attribute(element.find("{*}dPr/{*}begChr"), "val", "(")
        closing = attribute(element.find("{*}dPr/{*}endChr"), "val", ")")
        return opening + "|".join(text for kind, text in parts if kind == "e") + closing
    named = dict(parts)
    named["deg"] = named.get("deg") or "2"
    return _FORMULAS[name].format(**named)


def _run(near: Any, word: str, text: str) -> Any:
    run = near.makeelement(word + "r")
    run.append(near.makeelement(word + "t"))
    run[0].text = text
    return run
