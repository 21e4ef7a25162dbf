"""The formats that are text: plain text, tables and HTML."""

import pytest

from generalagent.documents import from_bytes, from_file, html_to_markdown


def test_every_line_ending_ends_a_line():
    assert list(from_bytes(b"a\r\nb\rc\nd", ".txt").pieces) == [(1, "a"), (2, "b"), (3, "c"), (4, "d")]


class TestALargeFile:
    @pytest.fixture
    def pieces(self, project):
        (project / "a.txt").write_bytes(b"x" * 4_500_000 + "\ncafé\n".encode())
        return list(from_file(project / "a.txt").pieces)

    def test_gives_a_long_line_in_pieces_with_one_number(self, pieces):
        assert [number for number, _ in pieces] == [1, 1, 1, 1, 1, 2]

    def test_is_decoded_by_its_first_character_beyond_ascii(self, pieces):
        assert pieces[-1] == (2, "café")


class TestATable:
    DATA = b"Harvest,\n,\nfruit,kilos\nplum,3"

    def test_has_its_header_found_below_a_title(self):
        assert from_bytes(self.DATA, ".csv").header == "fruit,kilos"

    def test_loses_its_empty_rows(self):
        assert [number for number, _ in from_bytes(self.DATA, ".csv").pieces] == [1, 3, 4]


class TestAPage:
    def test_is_decoded_as_it_declares(self):
        data = "<meta charset='koi8-r'><p>слива".encode("koi8-r")
        assert list(from_bytes(data, ".html").pieces) == [(1, "слива")]

    def test_has_its_links_joined_to_its_base(self):
        html = "<base href='/docs/'><a href='b'>more</a>"
        assert html_to_markdown(html, "https://example.org/a") == "[more](https://example.org/docs/b)"

    def test_does_not_repeat_its_title(self):
        assert html_to_markdown("<title>Plums</title><h1>Plums</h1>") == "# Plums"


@pytest.mark.parametrize(
    ("html", "words"),
    [
        ('10<span style="vertical-align: super">6</span>', ["10⁶"]),
        ('<span style="text-decoration:line-through">$50</span> $30', ["~~$50~~", "$30"]),
        ("<aside>1</aside><footer>2</footer><details><summary>3</summary>4</details>", ["1", "2", "3", "4"]),
        ('<ol type="a"><li>pay<li>leave</ol>', ["a.", "pay", "b.", "leave"]),
    ],
)
def test_html_keeps_what_its_layout_means(html, words):
    assert html_to_markdown(html).split() == words
