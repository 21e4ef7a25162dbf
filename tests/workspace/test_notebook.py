import base64

import nbformat
import pytest

from generalagent import Agent
from generalagent.messages import Image, Message
from tests.support.pictures_made import PNG

PICTURES = (Image.of(PNG, "image/png"),)
PLOT = "```python run timeout=9\nplot()\n```"
LIST = "```shell run\nls\n```"
EMPTY = "```python run\n```"


def result(name, action, status="done", images=()):
    return Message("user", "(no output)", "result", name=name, action=action, status=status, images=images)


def cells_of(*messages):
    agent = Agent(messages=[Message("user", "Draw.", images=PICTURES), *messages])
    notebook = nbformat.reads(agent.history.export("notebook"), 4)
    agent.close()
    nbformat.validate(notebook)
    return notebook.cells


@pytest.fixture
def cells():
    reply = Message("assistant", f"{PLOT}\nThen:\n{LIST}\nThat is all.")
    return cells_of(reply, result("python", PLOT, images=PICTURES), result("shell", LIST))


def test_prose_and_code_keep_their_order_with_no_empty_cell(cells):
    assert [cell.source for cell in cells[1:]] == ["plot()", "Then:", "%%bash\nls", "That is all."]


def test_a_figure_is_an_output(cells):
    assert base64.b64decode(cells[1].outputs[0].data["image/png"]) == PNG


def test_the_users_picture_is_attached(cells):
    assert base64.b64decode(cells[0].attachments["picture-1"]["image/png"]) == PNG


@pytest.mark.parametrize(("block", "status"), [(PLOT, "skipped"), (PLOT, "declined"), (EMPTY, "done")])
def test_only_code_that_ran_is_a_code_cell(block, status):
    cells = cells_of(Message("assistant", block), result("python", block, status))
    assert {cell.cell_type for cell in cells} == {"markdown"}


def test_an_edited_block_appears_as_it_ran():
    cells = cells_of(Message("assistant", PLOT), result("python", "```python run\ndraw()\n```"))
    assert [cell.source for cell in cells[1:]] == ["draw()"]
