from hypothesis import given
from hypothesis import strategies as st

from generalagent.blocks.fences import Block
from tests.support.scanning import body

contents = st.text(alphabet="`~ \nab'\"<", max_size=60)


@given(contents)
def test_any_content_survives_being_written_and_parsed(content):
    block = Block("file write a", content + "\n")
    assert Block.parse(str(block)) == block


@given(contents)
def test_a_long_enough_fence_holds_any_content(content):
    fence = "`" * 64
    assert body(f"{fence}file write a\n{content}\n{fence}") == content + "\n"
