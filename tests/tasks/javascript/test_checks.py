from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from generalagent.tasks.javascript import checks
from generalagent.tasks.project import Project
from tests.support import REPOSITORY


@cache
def functions():
    return Project(REPOSITORY / "examples/library").catalogue().whole()


def faults(source, once=False):
    return "\n".join(checks.faults(source, functions(), {"dayjs", "@acme/money"}, once))


def task_with(body, above=""):
    return f"{above}\nexport async function run() {{ {body} }}"


@pytest.mark.parametrize(
    "body",
    [
        "const { a, b: [c = a], ...d } = await loadLoans(); return { a, c, d };",
        "for (const [k, v] of new Map()) console.log(k, v); for (let i = 0; i < 2; i++) {}",
        "{ var early = 1; } return early + later(); function later() { return arguments.length; }",
        "try { JSON.parse('') } catch ({ message }) { return message } finally {}",
        "class A { #x = 1; static y = A; get x() { return this.#x } } return new A();",
        "const f = function again(n) { return n && again(n - 1) }; return [1].map(x => f(x));",
        "outer: for (;;) { break outer; } return `${DATA_FILES}/x`.missing?.thing;",
        "switch (1) { case 1: let z = 1; return z; } streamWriter.writeRaw(undefined);",
        "const f = (fineFor) => fineFor(); return fineFor(...[1, 2]);",
        "let a, b; ({ a, b } = { a: 1, b: 2 }); [a, b] = [b, a]; const o = {}; o.x = 1; o[a]++;",
        "return await (0, loadLoans)();",
        "for await (const x of []) {} return (await import('node:fs/promises')).constants;",
        "const x = 1; { const x = 2; } const fetch = () => x; return fetch(); /* missing() */",
    ],
)
def test_sound_code_passes(body):
    assert faults(task_with(body)) == ""


@pytest.mark.parametrize(
    "above",
    [
        "import fs, { readFileSync as read } from 'fs'; import * as path from 'node:path'; const x = [fs, read, path];",
        "import dayjs from 'dayjs'; import 'dayjs/plugin/utc.js'; import { add } from '@acme/money';",
        "export { join } from 'node:path'; export * as os from 'node:os';",
        "'use strict'; const LIMIT = 3; class Late extends Error {} export { LIMIT as most };",
    ],
)
def test_sound_declarations_pass(above):
    assert faults(task_with("", above)) == ""


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("return missing()", "missing is not defined"),
        ("return { missing }", "missing is not defined"),
        ("missing = 1", "missing is not defined"),
        ("{ const inner = 1 } return inner", "inner is not defined"),
        ("for (const each of []) {} return each", "each is not defined"),
        ("const { a = missing } = {}", "missing is not defined"),
        ("return `${missing}`", "missing is not defined"),
        ("return require('fs')", "require is not defined in an ES module"),
        ("return fetch('x')", "fetch reaches outside"),
        ("return globalThis['fetch']('x')", "globalThis.fetch reaches outside"),
        ("return process.getBuiltinModule('net')", "process.getBuiltinModule reaches outside"),
        ("await import('node:https')", "node:https reaches outside"),
        ("await import('ht' + 'tp')", "with a plain string"),
        ("return fineFor(1)", "Line 2: wrong arguments for function fineFor(due, day): missing"),
        ("return loadLoans(1)", "too many"),
        ("return (1", "Line 2: invalid syntax"),
        ("const a: number = 1", "invalid syntax"),
        ("[1].map(x => await x)", "await is only allowed"),
        ("let a; let a;", "a is declared twice"),
        ("const a = 1; a += 1", "a is a constant"),
        ("return <b/>", "JSX"),
    ],
)
def test_a_fault_in_the_body_is_named(body, fault):
    assert fault in faults(task_with(body))


@pytest.mark.parametrize(
    ("above", "fault"),
    [
        ("import { exec } from 'child_process'", "child_process reaches outside"),
        ("import dns from 'node:dns/promises'", "reaches outside"),
        ("export * from 'node:n\\x65t'", "node:net reaches outside"),
        ("import axios from 'axios'", "axios is neither"),
        ("import x from '../libs/tables.js'", "is neither"),
        ("import x from 'dayjs/../axios'", "is neither"),
        ("import x from 'data:text/javascript,1'", "is neither"),
        ("function fineFor() {}", "fineFor is one of the functions"),
        ("console.log(1)", "belong at the top level"),
        ("const result = await run()", "belong at the top level"),
    ],
)
def test_a_fault_at_the_top_level_is_named(above, fault):
    assert fault in faults(task_with("", above))


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        ("function run() {}", "no function named run is exported"),
        ("export default function run() {}", "no function named run is exported"),
        ("export function run(a) {}", "Give run's parameter a a type"),
        ("export function run(...all) {}", "named parameters only"),
        ("/** @param {Function} a */ export function run(a) {}", "must be made of"),
    ],
)
def test_a_fault_of_run_is_named(source, fault):
    assert fault in faults(source)


def test_code_that_runs_once_takes_no_arguments():
    assert "must need none" in faults("/** @param {string} a */ export function run(a) {}", once=True)


def test_a_function_that_is_gone_is_named():
    assert checks.call_faults(task_with("old()"), {}, ["old"]) == ["old is no longer in functions/."]


def test_deep_nesting_is_read():
    assert faults(task_with(f"return {'[' * 3000}{']' * 3000}")) == ""


PIECES = ["export", "function", "run", "(", ")", "{", "}", "[", "]", "a", ",", "=", "=>", "...", ":", "const", "import"]
PIECES += ["'x'", "/** @param {", "} a */", "/* c */", "\n", "class", "await", "é", "as", "*", ".", "++"]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=12), st.sampled_from(["%s", "export function run(%s) {}"]))
def test_any_text_gets_a_list_of_faults(pieces, frame):
    assert isinstance(checks.faults(frame % " ".join(pieces), functions(), (), False), list)
