"""Makes documents of each format, and reads them as a user's would be read."""

import io
import zipfile

from generalagent.documents import from_bytes
from generalagent.documents.formats import CONVERTED


def read(data, kind):
    """The text and the notes. A binary format's reader runs in this process, which is quicker."""
    if kind in CONVERTED:
        notes = []
        pieces = list(CONVERTED[kind].read(data, notes))
    else:
        document = from_bytes(data, kind)
        pieces = list(document.pieces)
        notes = document.notes
    return "\n".join(text for _, text in pieces).strip("\n"), " ".join(notes)


def text(data, kind):
    return read(data, kind)[0]


def notes(data, kind):
    return read(data, kind)[1]


def saved(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def zipped(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def word(body, **parts):
    """A Word file from the XML of its body, and of other parts such as `footnotes`."""
    base = "http://schemas.openxmlformats.org"
    spaces = (
        f'xmlns:w="{base}/wordprocessingml/2006/main" xmlns:m="{base}/officeDocument/2006/math" '
        f'xmlns:a="{base}/drawingml/2006/main" xmlns:wp="{base}/drawingml/2006/wordprocessingDrawing"'
    )
    parts["document"] = f"<w:body>{body}</w:body>"
    return zipped({f"word/{name}.xml": f"<w:{name} {spaces}>{xml}</w:{name}>" for name, xml in parts.items()})


def workbook(fill):
    """An Excel file, whose first sheet is called Sales. `fill` gets the book and that sheet."""
    import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        fill(book, book.add_worksheet("Sales"))
    return file.getvalue()


def drawn_pdf(*contents, annotations=()):
    """A PDF from each page's operators, with the font /F and the picture /P. Annotations go on the first page."""
    first = 5 + len(annotations)
    annotated = " ".join(f"{5 + number} 0 R" for number in range(len(annotations)))
    fields = " ".join(f"{5 + number} 0 R" for number, each in enumerate(annotations) if "/Widget" in each)
    kids = " ".join(f"{first + 2 * number} 0 R" for number in range(len(contents)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[{fields}]>>>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(contents)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
        "<</Subtype/Image/Width 1/Height 1/ColorSpace/DeviceGray/BitsPerComponent 8/Length 1>>stream\nA\nendstream",
        *(f"<</Type/Annot/Rect[10 90 200 115]{each}>>" for each in annotations),
    ]
    for number, content in enumerate(contents):
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 200]/Contents {first + 2 * number + 1} 0 R"
            f"/Resources<</Font<</F 3 0 R>>/XObject<</P 4 0 R>>>>/Annots[{'' if number else annotated}]>>"
        )
        objects.append(f"<</Length {len(content)}>>stream\n{content}\nendstream")
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF".encode()


def at(x, y, words, size=12):
    return f"BT /F {size} Tf {x} {y} Td ({words}) Tj ET "


SCAN = "q 600 0 0 200 0 0 cm /P Do Q "
