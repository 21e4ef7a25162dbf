"""Reads a PDF through PDFium, page by page, with what was filled into its forms and written in its margins."""

import ctypes
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from generalagent.documents import pdf_text
from generalagent.documents.document import Piece, UnreadableError
from generalagent.documents.pdf_hyphens import BrokenWords

_MOSTLY = 0.5  # of a page's area
_FEW_CHARACTERS = 200  # such as a stamp or a page number on a scan
_MOST_RANGES = 20
_NOTES = {
    "empty": "No text was found on {}, which may be scanned or blank.",
    "scanned": "A picture fills most of {}, which may be scanned. Only the text beside it was read.",
    "pictures": "Not read: the pictures on {}.",
    "garbled": "Some characters on {} are in a font that does not say what they are, and may be wrong.",
}


def pages(data: bytes, notes: list[str]) -> Iterator[Piece]:
    from pypdfium2 import raw

    document = _opened(data)
    document.init_forms()
    faults: defaultdict[str, list[int]] = defaultdict(list)
    has_text = False
    broken_words = BrokenWords()
    for number, page in enumerate(document, 1):
        body = pdf_text.of_page(page, broken_words)
        text = "\n".join(filter(None, [body.text, *_annotations(page, document.formenv)]))
        has_text = has_text or bool(text)
        faults[_fault(page, body)].append(number)
        page.close()
        yield number, text
    if not has_text:
        raise UnreadableError("it has no text, and may be a scan")
    notes += [note.format(_named(faults[fault])) for fault, note in _NOTES.items() if faults[fault]]
    notes += broken_words.notes()
    if document.get_formtype() in (raw.FORMTYPE_XFA_FULL, raw.FORMTYPE_XFA_FOREGROUND):
        notes.append("It has an XFA form, whose content may be missing here.")
    if document.count_attachments():
        notes.append("Not read: the files that are attached to it.")


def _opened(data: bytes) -> Any:
    from pypdfium2 import PdfDocument, PdfiumError, raw

    try:
        return PdfDocument(data)
    except PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableError("it is encrypted") from None
        raise


def _fault(page: Any, body: pdf_text.PageText) -> str:
    """Which of the notes fits a page, if any."""
    from pypdfium2 import raw

    if not body.text:
        return "empty"
    if body.is_garbled:
        return "garbled"
    boxes = [picture.get_bounds() for picture in page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE])]
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    if covered > _MOSTLY * page.get_width() * page.get_height() and len(body.text) < _FEW_CHARACTERS:
        return "scanned"
    return "pictures" if boxes else ""


def _named(numbers: list[int]) -> str:
    """Such as "pages 2, 3, 7-12"."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    ranges = [f"{run[0]}-{run[-1]}" if len(run) > 3 else ", ".join(map(str, run)) for run in runs]
    more = " and others" if len(ranges) > _MOST_RANGES else ""
    noun = "page" if len(numbers) == 1 else "pages"
    return f"{noun} {', '.join(ranges[:_MOST_RANGES])}{more}"


def _annotations(page: Any, form: Any) -> Iterator[str]:
    from pypdfium2 import raw

    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        content = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
        if kind == raw.FPDF_ANNOT_WIDGET:
            yield _field(annotation, form)
        elif kind == raw.FPDF_ANNOT_STRIKEOUT:
            yield f"[struck out: {_text_under(annotation, page)}] {content}".rstrip()
        elif content and kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            yield f"[comment: {content}]"
        raw.FPDFPage_CloseAnnot(annotation)


def _field(widget: Any, form: Any) -> str:
    from pypdfium2 import raw

    name = _string(raw.FPDFAnnot_GetStringValue, widget, b"T")
    value = _string(raw.FPDFAnnot_GetStringValue, widget, b"V")
    if form:  # it knows what a field inherits
        kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
        name = _string(raw.FPDFAnnot_GetFormFieldName, form, widget) or name
        value = _string(raw.FPDFAnnot_GetFormFieldValue, form, widget) or value
        description = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget)
        if description and description != name:
            name = f"{name} ({description})"
        if kind == raw.FPDF_FORMFIELD_CHECKBOX:
            value = f"checked ({value})" if raw.FPDFAnnot_IsChecked(form, widget) else "not checked"
        elif kind == raw.FPDF_FORMFIELD_RADIOBUTTON and not raw.FPDFAnnot_IsChecked(form, widget):
            value = ""
        elif kind in (raw.FPDF_FORMFIELD_LISTBOX, raw.FPDF_FORMFIELD_COMBOBOX):
            value = _chosen(widget, form) or value
    return f"[form field {name}: {value}]" if value else ""


def _chosen(widget: Any, form: Any) -> str:
    from pypdfium2 import raw

    options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
    chosen = [index for index in options if raw.FPDFAnnot_IsOptionSelected(form, widget, index)]
    return ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, widget, index) for index in chosen)


def _text_under(annotation: Any, page: Any) -> str:
    from pypdfium2 import raw

    box = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(annotation, box)
    return " ".join(page.get_textpage().get_text_bounded(box.left, box.bottom, box.right, box.top).split())


def _string(function: Callable[..., int], *arguments: Any) -> str:
    """Call one of PDFium's functions that give first the size of a UTF-16 text, and then the text."""
    size = function(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    function(*arguments, buffer, size)
    return " ".join(bytes(buffer)[:-2].decode("utf-16-le", "replace").split())
