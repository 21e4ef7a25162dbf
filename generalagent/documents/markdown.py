"""Teaches markdownify what it would lose: merged cells, superscripts, formulas, forms and what is embedded."""

import textwrap

from bs4 import Tag
from markdownify import MarkdownConverter

from generalagent.common.text import listed
from generalagent.documents import tables
from generalagent.documents.document import UnreadableError
from generalagent.documents.raised import subscript, superscript
from generalagent.documents.word_numbering import written

LONGEST_TABLES = 40_000_000  # characters; a few merged cells could make a small page huge
_LONGEST_NAME = 40  # characters
_WIDEST_SPAN = 1000  # as in browsers
_LIST_FORMS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}


class Converter(MarkdownConverter):
    """markdownify calls `convert_TAG` with an element, the Markdown of its content and the names of its parents."""

    def __init__(self) -> None:
        super().__init__(heading_style="ATX", escape_underscores=False, escape_asterisks=False)
        self._cell_texts: dict[int, str] = {}  # by the element's id, since equal elements are not the same cell
        self._rows: dict[int, list[Tag]] = {}  # by their table's id
        self._table_characters = 0
        self._guessed_headers: list[str] = []
        self._last_numbers: dict[int, int] = {}  # by their list's id

    def convert_td(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if "table" not in parent_tags or el.parent is None or el.parent.name != "tr":
            return f" {text} "
        self._cell_texts[id(el)] = text.strip()
        return ""

    convert_th = convert_td

    def convert_tr(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        self._rows.setdefault(id(el.find_parent("table")), []).append(el)
        return text

    def convert_table(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """`text` is what lies outside the cells, such as a caption."""
        rows = [row.find_all(["td", "th"], recursive=False) for row in self._rows.pop(id(el), [])]
        grid = tables.laid_out([[self._cell(tag, len(rows)) for tag in row] for row in rows])
        self._table_characters += sum(len(text) + 3 for cells in grid for text in cells)
        if self._table_characters > LONGEST_TABLES:
            raise UnreadableError(f"its tables come to over {LONGEST_TABLES:,} characters")
        if "table" in parent_tags:
            return f" {text} {tables.in_one_line(grid)} "
        of_names = next((number for number, row in enumerate(rows) if any(tag.name == "td" for tag in row)), 0)
        is_marked = of_names > 0 or el.find("thead", recursive=False) is not None
        if not is_marked and len(grid) > 1 and any(grid[0]):
            self._guessed_headers.append(_name_of(grid[0]))
        return f"\n\n{text.strip()}\n\n{tables.markdown(grid, max(of_names, 1))}\n\n"

    def notes(self) -> list[str]:
        if not self._guessed_headers:
            return []
        rows = listed(self._guessed_headers, 5)
        return [f"Where a table marks no header, its first row was taken for one, but it may be data: {rows}."]

    def _cell(self, tag: Tag, height: int) -> tables.Cell:
        rows = _number(tag, "rowspan") or height  # 0 means down to the end
        return tables.Cell(self._cell_texts.pop(id(tag), ""), rows, min(_number(tag, "colspan") or 1, _WIDEST_SPAN))

    def convert_li(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """markdownify ignores an item's own number, and counts the earlier items anew for each."""
        if el.parent is None or el.parent.name != "ol":
            return str(super().convert_li(el, text, parent_tags))  # type: ignore[misc]
        step = -1 if el.parent.has_attr("reversed") else 1
        last = self._last_numbers.get(id(el.parent))
        number = _number(el, "value", _first_number(el.parent) if last is None else last + step)
        self._last_numbers[id(el.parent)] = number
        label = f"{written(number, _LIST_FORMS.get(str(el.parent.get('type')), 'decimal'))}. "
        return label + textwrap.indent(text.strip(), " " * len(label)).lstrip() + "\n"

    def convert_hN(self, n: int, el: Tag, text: str, parent_tags: set[str]) -> str:
        """In a cell, markdownify would join a heading to the text beside it."""
        heading = super().convert_hN(n, el, text, parent_tags)  # type: ignore[misc]
        return f" {heading} " if "_inline" in parent_tags else str(heading)

    def convert_a(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """markdownify would drop the spaces at the edges of an anchor that is no link."""
        return super().convert_a(el, text, parent_tags) if el.get("href") and text.strip() else text  # type: ignore[misc]

    def convert_aside(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """markdownify would join the last word of such a block to the first of the next."""
        return str(self.convert_div(el, text, parent_tags))  # type: ignore[attr-defined]

    convert_address = convert_center = convert_details = convert_summary = convert_dialog = convert_aside
    convert_header = convert_footer = convert_main = convert_figure = convert_aside
    convert_form = convert_fieldset = convert_legend = convert_textarea = convert_aside

    def convert_span(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Word processors export such formatting as a style."""
        style = str(el.get("style", "")).lower().replace(" ", "")
        if "line-through" in style and text.strip():
            return f"~~{text}~~"
        if "vertical-align:super" in style:
            return superscript(text)
        return subscript(text) if "vertical-align:sub" in style else text

    def convert_sup(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return superscript(text)

    def convert_sub(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return subscript(text)

    def convert_strike(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"~~{text}~~"

    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        description = " ".join(str(el.get("alt", "")).split())
        address = str(el.get("src", ""))
        if address and not address.startswith("data:"):
            return f"![{description}]({address})"
        return f"[picture: {description}]" if description else "[picture]"

    def convert_svg(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """One with no words is most often an icon."""
        words = " ".join(label.get_text() for label in el.find_all("text"))
        return f"[drawing: {words}]" if words else ""

    def convert_iframe(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"\n\n[embedded page, not read: {el['src']}]\n\n" if el.get("src") else ""

    def convert_math(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        annotation = el.find("annotation")
        source = el.get("alttext") or (annotation.get_text() if annotation else "")
        return f"${source}$" if source else f"[formula, without its layout: {el.get_text(' ', strip=True)}]"

    def convert_input(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        kind = str(el.get("type", "text")).lower()
        if kind in ("checkbox", "radio"):
            return "[x] " if el.has_attr("checked") else "[ ] "
        is_shown = kind not in ("hidden", "password", "submit", "button", "reset", "image")
        return f"[{el['value']}]" if is_shown and el.get("value") else ""

    def convert_option(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f" [x] {text} " if el.has_attr("selected") else f" [ ] {text} "


def _name_of(row: list[str]) -> str:
    """Its first cell. A long one is not cut, since a part of a secret would not be masked."""
    first = " ".join(next(filter(None, row)).split())
    return f'the row of "{first}"' if len(first) <= _LONGEST_NAME else "a row with a long first cell"


def _first_number(numbered_list: Tag) -> int:
    is_reversed = numbered_list.has_attr("reversed")
    return _number(numbered_list, "start", len(numbered_list.find_all("li", recursive=False)) if is_reversed else 1)


def _number(tag: Tag, name: str, default: int = 1) -> int:
    digits = str(tag.get(name, "")).strip()[:9]
    return int(digits) if digits.isdecimal() else default
