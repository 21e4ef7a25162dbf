import datetime
import json
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from generalagent.common.numbers import WrittenFloat
from generalagent.tasks.errors import ArgumentError
from generalagent.tasks.javascript.code import JavaScriptCode


def parameters(jsdoc, written="a"):
    return JavaScriptCode(f"/**\n * {jsdoc}\n */\nexport async function run({written}) {{}}").parameters


def taking(kind):
    return parameters(f"@param {{{kind}}} a")


@pytest.mark.parametrize(
    ("kind", "word", "value"),
    [
        ("string", "007", "007"),
        ("number", "0.1", 0.1),
        ("number", "1e21", 1e21),
        ("integer", "7", 7),
        ("bigint", "12345678901234567890", 12345678901234567890),
        ("boolean", "no", False),
        ("Date", "2026-09-01", datetime.datetime(2026, 9, 1)),
        ("Decimal", "12345678901234567.89", Decimal("12345678901234567.89")),
        ("Path", "a.csv", Path("a.csv")),
        ("?number", "null", None),
        ("'a'|'b'", "b", "b"),
        ("number[][]", "[[1]]", [[1]]),
        ("Array.<string>", '["1"]', ["1"]),
        ("(string|number)[]", '["1", 1]', ["1", 1]),
        ("[string, Date]", '["x", "2026-09-01"]', ("x", datetime.datetime(2026, 9, 1))),
        ("Record<string, number>", '{"x": 1}', {"x": 1}),
        ("{[key: string]: number}", '{"x": 1}', {"x": 1}),
        ("{x: Array<{y: integer}>, z?: string}", '{"x": [{"y": "1"}]}', {"x": [{"y": 1}]}),
        ("object", '{"x": [1]}', {"x": [1]}),
        ("*", "x", "x"),
    ],
)
def test_a_word_is_converted(kind, word, value):
    assert taking(kind).from_words([word]) == {"a": value}


@pytest.mark.parametrize(
    ("kind", "text", "fault"),
    [
        ("number", "9007199254740993", "needs the type bigint"),
        ("number", '"9007199254740993"', "would round"),
        ("number", "12345678901234567.89", "would round"),
        ("number", "1e999", "would round"),
        ("number", "true", "not true or false"),
        ("integer", "9007199254740993", "needs the type bigint"),
        ("integer", "1.5", "fractional"),
        ("number[]", "[0.12345678901234567891]", "would round"),
        ("any", '{"x": [12345678901234567.89]}', "would round"),
        ("Object", '{"x": 12345678901234567.89}', "would round"),
        ("Date", '"2026-09-01T00:00:00.000001"', "milliseconds"),
        ("Date", "20260901", "ISO date"),
        ("'a'|'b'", '"c"', "'a' or 'b'"),
        ("{x: number}", '{"x": 1, "y": 2}', "Extra inputs"),
        ("{x: number}", "{}", "required"),
    ],
)
def test_what_would_be_changed_is_refused(kind, text, fault):
    with pytest.raises(ArgumentError, match=fault):
        taking(kind).convert([json.loads(text, parse_float=WrittenFloat)])


def test_a_long_decimal_on_the_command_line_is_refused():
    with pytest.raises(ArgumentError, match="would round"):
        taking("number").from_words(["12345678901234567.89"])


@pytest.mark.parametrize(
    "jsdoc",
    [
        "@param {object} options\n * @param {number} options.a\n * @param {string} [options.b]",
        "@param {{a: number, b?: string}} options",
        "@param {number} a\n * @param {string=} b",
        "@typedef {Object} Options\n * @property {number} a\n * @property {string} [b]\n */\n/** @param {Options} o",
    ],
)
def test_the_parts_of_one_object_are_the_parameters(jsdoc):
    assert parameters(jsdoc, "{ a: first, b }").text == "a: number, b?: string"


def test_tags_can_describe_the_items_of_a_list():
    described = parameters("@param {Object[]} a\n * @param {integer} a[].n")
    assert described.convert([[{"n": "1"}]]) == {"a": [{"n": 1}]}


def test_a_parameter_can_have_a_name_that_python_reserves():
    described = parameters("@param {number} [from] @param {number} $to", "from, $to")
    assert described.convert(named={"$to": 2}) == {"$to": 2}


def test_a_described_boolean_can_be_a_bare_flag():
    assert parameters("@param {boolean} [a] - Loudly.").from_words(["--a"]) == {"a": True}


def test_a_default_gives_its_type_to_a_parameter_with_no_jsdoc():
    assert parameters("", "a = 10").from_words(["5"]) == {"a": 5}


def test_a_parameter_whose_default_is_null_takes_null():
    assert parameters("@param {string} [a]", "a = null").convert([None]) == {"a": None}


def test_the_schema_has_descriptions_and_defaults():
    schema = parameters("@param {'x'|'y'} [a='x'] - Which one.", "a = 'x'").schema
    assert schema["properties"] == {
        "a": {"default": "x", "description": "Which one.", "enum": ["x", "y"], "type": "string"}
    }


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*"{}[]()<>|?,:'\"1-", "string", "Array", "Object", "a", "null", "'a'"]), max_size=8))
def test_any_type_has_a_schema_or_is_refused(pieces):
    try:
        described = taking("".join(pieces))
    except ValueError as error:
        assert "must be made of" in str(error)
    else:
        assert "a" in described.schema["properties"]
