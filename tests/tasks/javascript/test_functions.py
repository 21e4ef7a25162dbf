from pathlib import Path

import pytest

from generalagent.tasks.javascript.functions import public_functions

ADD = "/** Add. */\nexport function add(a, b) {\n  const all = [a, b, 'x'].map(n => n);\n  return all;\n}\n"


def read(source):
    return {function.name: function for function in public_functions(source.encode(), "m")}


def test_only_public_exports_are_functions():
    source = """
        export function a() {}
        export const b = async (x) => x, LIMIT = 3;
        export async function* c() {}
        function inner() {}
        function hidden() {}
        export { inner as d };
        export function _private() {}
        export default function e() {}
    """
    assert sorted(read(source)) == ["a", "b", "c", "d"]


def test_the_header_has_the_jsdoc_and_no_body():
    assert read(ADD)["add"].header == "/** Add. */\nfunction add(a, b)"


def test_the_header_has_the_types_that_it_names():
    types = "/** @typedef {{b: B}} A */\n/** @typedef {string} B */\n/** @typedef {number} C */\n"
    header = read(types + "/** @returns {A} */ export function f() {}")["f"].header
    assert header == "/** @typedef {{b: B}} A */\n/** @typedef {string} B */\n/** @returns {A} */\nfunction f()"


def test_the_writer_is_hidden_from_the_model():
    source = "/**\n * Go.\n * @param {Function} streamWriter\n */\nexport function f(a, streamWriter) {}"
    assert read(source)["f"].header == "/**\n * Go.\n */\nfunction f(a)"


def test_a_parameter_is_optional_by_its_default_or_its_jsdoc():
    source = "/** @param {number} [c] */ export function f(a = 1, from, { b } = {}, c, ...rest) {}"
    parameters = read(source)["f"].signature.parameters
    assert [name for name, each in parameters.items() if each.default is None] == ["argument3", "c"]


@pytest.mark.parametrize(
    "same",
    [
        ADD.replace("\n", "\r\n"),
        "\ufeff" + ADD,
        ADD.replace(";", ""),
        ADD.replace("'", '"'),
        ADD.replace("n => n", "(n) => n,"),
        ADD.replace("  return", "  // Why.\n\n      return"),
        ADD.replace("/** Add. */", "/**\n * Add.\n */"),
        ADD + "export function other() {}",
    ],
)
def test_layout_and_comments_change_nothing(same):
    assert read(same)["add"].digests == read(ADD)["add"].digests


@pytest.mark.parametrize(
    ("old", "new"), [("'x'", "'x '"), ("return all", "return\nall"), ("Add.", "Add up."), ("'x']", "'x',,]")]
)
def test_a_change_of_meaning_changes_the_hash(old, new):
    assert read(ADD.replace(old, new))["add"].digests != read(ADD)["add"].digests


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"\nexport function f( {", "functions/bad.js, line 2: invalid syntax"),
        (b"module.exports = { f() {} }", "this is CommonJS"),
        (b"export function f(streamWriter, a) {}", "must be the last parameter"),
        ("export function f() {}".encode("utf-16"), "not in UTF-8"),
    ],
)
def test_a_file_that_cannot_be_used_is_named(library, content, problem):
    Path("functions/bad.js").write_bytes(content)
    assert problem in library.catalogue().problems[0]


def test_reading_runs_nothing(library):
    Path("functions/loud.js").write_text("import fs from 'fs'; fs.writeFileSync('ran', ''); export function f() {}")
    library.catalogue()
    assert not Path("ran").exists()


def test_the_example_is_up_to_date(library):
    assert library.stale_names() == []


def test_only_a_task_that_calls_a_changed_function_is_stale(library):
    file = Path("functions/loans.js")
    file.write_text(file.read_text().replace("* 20", "* 25"))
    assert library.stale_names() == ["fines"]
