import pytest

from tests.support.scanning import body


@pytest.mark.parametrize(
    ("tag", "code"),
    [
        ("python", 'text = """\n```\ninside\n```\n"""\nprint(text)\n'),
        ("python", "a = '\"\"\"'  # it's '''\nb = r'''\\'''\n```\n'''\n"),
        ("shell", "cat <<'EOF' > a.md\n```python\nit's\n```\nEOF\necho done\n"),
        ("shell", "true && cat <<-A <<B\n\t```\n\tA\n```\nB\n"),
        ("shell", "git commit -m \"$(cat <<'EOF'\nit's\n```\nEOF\n)\"\n"),
        ("shell", "echo '\n```\n' # it's\necho $((1<<2)) $((3 << (1+1))) ${#x} $# <<< a\n"),
        ("shell", "case $x in\n a) echo \\' ;;\nesac\n"),
        ("file write a.md", "# Title\n```python\nx\n```\ntext\n"),
        ("file edit a.md", "<<<<<<< SEARCH\n```\n=======\n```\nb\n>>>>>>> REPLACE\n"),
    ],
)
def test_a_quoted_fence_does_not_end_the_block(tag, code):
    assert body(f"```{tag}\n{code}```\nMade-up output.") == code
