"""Tables, `display`, magics and figures, as someone used to a notebook writes them."""

import pytest

from generalagent.runtime.figures import add_figures
from tests.support import act, python

PLOT = "import matplotlib.pyplot as plt\nfig, ax = plt.subplots(figsize=(1, 1))\nax.plot([1, 2])\n"
TABLE = "import pandas as pd\ndf = pd.DataFrame({f'a_long_name_{n}_': [n] for n in range(13)})\n"
ADVICE = {
    "!ls": "```shell run",
    "files = !ls": "```shell run",
    "%%bash\necho it's": "```shell run",
    "%pip install tidy": "`pip install tidy` in a ```shell run",
    "%matplotlib inline\nif 1:\n    %timeit f()": "timeit.timeit",
    "len?": "help(len)",
    "%unheard_of": "plain Python",
    "x = (1\n% y y)": "SyntaxError",
}


def pictures(agent, code):
    act(agent, python(code))
    results = [message for message in agent.model.requests[-1].messages if message.status]
    return len(results[-1].images)


def test_display_shows_all_columns(agent):
    assert act(agent, python(TABLE + "display(df)")).count("a_long_name") == 13


def test_the_users_own_option_outlasts_a_restart(agent, reopen):
    act(agent, python(TABLE + "pd.set_option('display.max_columns', 4)"))
    assert act(reopen(agent), python("df")).count("a_long_name") == 4


def test_no_library_is_imported_unasked(agent):
    assert act(agent, python("import sys; {'pandas', 'matplotlib', 'PIL'} & set(sys.modules)")) == "set()"


def test_a_needless_magic_is_passed_over_but_not_in_a_string(agent):
    assert act(agent, python("%matplotlib inline\nprint('''\n%matplotlib inline''')")) == "%matplotlib inline"


@pytest.mark.parametrize(("code", "advice"), ADVICE.items())
def test_the_error_says_what_to_write(agent, code, advice):
    assert advice in act(agent, python(code))


@pytest.mark.parametrize(
    "ending", ["", "plt.show()", "fig", "display(fig); plt.show()", "fig.savefig('a.png')", "1 / 0"]
)
def test_a_figure_is_shown_once(agent, ending):
    assert pictures(agent, PLOT + ending) == 1


def test_an_open_figure_can_be_saved_later_and_is_not_shown_again(agent, project):
    act(agent, python(PLOT))
    assert pictures(agent, "plt.savefig('a.png')") == 0
    assert (project / "a.png").read_bytes().startswith(b"\x89PNG")


def test_after_a_restart_a_figure_is_shown_only_when_it_changes(agent, reopen):
    act(agent, python(PLOT))
    agent = reopen(agent)
    assert pictures(agent, "1") == 0
    assert pictures(agent, "ax.lines[0].set_color('red')") == 1


def test_an_image_as_the_last_expression(agent):
    assert pictures(agent, "from PIL import Image; Image.new('CMYK', (5, 5))") == 1


def test_a_block_shows_only_so_many(agent):
    assert pictures(agent, "from PIL import Image\nfor n in range(10): display(Image.new('L', (5, 5), n))") == 8


def test_a_figure_that_cannot_be_drawn_is_named(agent):
    assert "Figure 1 cannot be drawn" in act(agent, python(PLOT + r"ax.set_title(r'$\nonsense$')"))


def test_the_host_takes_only_pictures(capsys):
    add_figures({"figures": ["bm90IGEgcGljdHVyZQ=="]})
    assert "A figure cannot be shown" in capsys.readouterr().out
