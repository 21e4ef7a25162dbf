"""Tasks in real Node, through the runner."""

import asyncio
import datetime
import gzip
import json
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest

from generalagent.settings import Settings
from generalagent.tasks.errors import ProjectError, TaskFailedError, TaskTimeoutError
from generalagent.tasks.runner import Runner
from tests.support.javascript import needs_node, run_body, run_source

pytestmark = [needs_node, pytest.mark.usefixtures("library")]
RESULTS = {
    "2n ** 70n": 2**70,
    "2 ** 60": float(2**60),
    "[NaN, -Infinity, undefined, new Date(NaN)]": [None, "-Infinity", None, None],
    "({ a: undefined })": {"a": None},
    "new Date(0)": "1970-01-01T00:00:00.000Z",
    "new Map([['a', new Set([2, 1])]])": {"a": [2, 1]},
    "new Map([[1, 'a'], ['1', 'b']])": [[1, "a"], ["1", "b"]],
    "[new Float64Array([0.5]), new BigInt64Array([1n])]": [[0.5], [1]],
    "(function* () { yield 1 })()": [1],
    "new (class { a = 1; #b = 2; get b() { return this.#b } })()": {"a": 1, "b": 2},
    "new URL('file:///a')": "file:///a",
    "({ '\\0': ['float', 'nan'] })": {"\0": ["float", "nan"]},
    "((same) => [same, same])({})": [{}, {}],
    "'é\\u2028😀\\ud800'": "é\u2028😀\ud800",
}


def failure(body, **options):
    with pytest.raises(TaskFailedError) as caught:
        run_body(body, **options)
    return caught.value


def call(project, name, *positional, **named):
    function = project.catalogue().functions[name]
    with closing(Runner(project, Settings())) as runner:
        return asyncio.run(runner.call_function(function, positional, named, print, Path.cwd()))


def test_results_are_faithful():
    assert run_body(f"return [{', '.join(RESULTS)}]") == list(RESULTS.values())


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("const a = { list: [] }; a.list.push(a); return a", 'result["list"][0] holds itself'),
        ("return { a: Buffer.from('x') }", 'result["a"] is of type Buffer'),
        ("return [loadLoans()]", "result[0] is of type Promise, which has no JSON form. Is an await missing?"),
        ("return [run]", "result[0] is of type function"),
        ("return new Error('x')", "result is of type Error"),
        ("return new (class Vault { #a = 1 })()", "result is of type Vault"),
        ("return 10n ** 5000n", "BigInt of over 4300 digits"),
        ("return (function* () { for (;;) yield 'x'.repeat(1e6) })()", "over 50 MB"),
    ],
)
def test_a_result_with_no_form_is_refused_by_name(body, fault):
    assert fault in str(failure(body))


def test_arguments_arrive_as_javascripts_types(monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    source = """/** @param {bigint} a @param {Date} b @param {Decimal} c @param {Object} d @param {number} [e] */
        export const run = (a, b, c, d, e = 7) => [typeof a, b.getTime(), c, typeof d.n, Object.keys(d), e]"""
    words = ["1", "1970-01-01T00:00:01", "0.10", '{"n": 12345678901234567890, "__proto__": 1}']
    assert run_source(source, *words) == ["bigint", 1000, "0.10", "bigint", ["n", "__proto__"], 7]


def test_a_run_that_takes_one_object_gets_one():
    source = "/** @param {{a: number, b?: number}} o */ export function run({ a, b = 2 }) { return a + b }"
    assert run_source(source, "1") == 3


def test_a_function_gets_the_writer_after_its_optional_parameters():
    Path("functions/f.js").write_text("export function f(a, b = 2, streamWriter) { streamWriter.writeEvent({ a, b }) }")
    reports = []
    run_body("f(1); streamWriter.writeRaw('x'); streamWriter.writeEvent('y'); streamWriter('z')", reports=reports)
    assert reports == [("event", {"a": 1, "b": 2}), ("text", "x"), ("event", "y"), ("text", "z")]


def test_console_output_is_passed_on_in_order_to_its_end():
    reports = []
    run_body("console.log('x'.repeat(3e6)); console.error('end'); setInterval(() => {}, 1000)", reports=reports)
    assert "".join(text for _, text in reports).endswith("xx\nend\n")


def test_stdin_is_empty():
    assert run_body("return fs.readFileSync(0, 'utf8')") == ""


def test_a_file_that_is_still_being_written_is_finished():
    run_body("fs.createWriteStream('out').end('x'.repeat(5e6)); setInterval(() => {}, 1000)")
    assert Path("out").stat().st_size == 5_000_000


def test_a_file_that_is_still_being_compressed_is_finished():
    body = """const gzip = (await import('node:zlib')).createGzip({ chunkSize: 1e7 });
        gzip.pipe(fs.createWriteStream('out.gz'));
        gzip.end(Buffer.alloc(4e7))"""
    run_body(body)
    assert len(gzip.decompress(Path("out.gz").read_bytes())) == 40_000_000


def test_an_open_handle_does_not_hold_the_result_back():
    assert run_body("setTimeout(() => { throw new Error('still here') }, 1500); return 1") == 1


@pytest.mark.parametrize("stored", [True, False])
def test_an_error_has_the_tasks_own_line_and_no_other(library, stored):
    error = failure("\nnull.x", stored=stored)
    assert error.details.splitlines()[1:] == [f"    at run ({library.code_path('t')}:4:6)"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("throw 'plain'", "failed: plain"),
        ("Promise.reject(new RangeError('lost')); return 1", "RangeError: lost"),
        ("await new Promise(() => setTimeout(() => { throw new Error('later') }))", "Error: later"),
        ("await new Promise(() => {})", "nothing will settle"),
        ("process.exit(3)", "with no result"),
    ],
)
def test_every_way_to_fail_is_an_error(body, message):
    assert message in str(failure(body))


def test_an_error_has_its_cause():
    assert "Caused by: TypeError: inner" in failure("throw new Error('a', { cause: new TypeError('inner') })").details


def test_a_task_is_stopped_at_its_time_limit():
    with pytest.raises(TaskTimeoutError):
        run_body("for (;;) {}", timeout=0.2)


def test_a_secret_is_masked_in_an_error():
    Path(".env").write_text("SHELF_TOKEN=t0ps3cret-value-123")
    error = failure("throw new Error(`bad ${process.env.SHELF_TOKEN.length} ${process.env.SHELF_TOKEN}`)")
    assert "t0ps3cret" not in str(error) + error.details + Path("logs/runs.jsonl").read_text()


def test_data_files_is_a_folder_and_a_table_of_files():
    body = """const path = await import('node:path');
        const folders = [`${DATA_FILES}`, process.env.DATA_FILES, path.join(DATA_FILES, '.')];
        const files = [[...DATA_FILES], Object.keys(DATA_FILES), fs.readdirSync(DATA_FILES)];
        return [new Set(folders), new Set(files.flat()), 'loans.csv' in DATA_FILES, '../package.json' in DATA_FILES]"""
    assert run_body(body) == [[str(Path("data").resolve())], ["loans.csv"], True, False]


def test_a_missing_data_file_is_named():
    assert "there is no data file named absent.csv" in str(failure("return DATA_FILES['absent.csv']"))


def test_a_callers_files_lie_over_the_data(tmp_path):
    (tmp_path / "given").mkdir()
    (tmp_path / "given/loans.csv").write_text("member,title,due,returned\nEve,Emma,2026-01-01,")
    body = "fs.writeFileSync(`${DATA_FILES}/count`, String((await loadLoans()).length))"
    run_body(body, files=tmp_path / "given")
    assert Path("data/count").read_text() == "1"


def test_a_function_named_like_a_global_replaces_it_only_for_the_task():
    Path("functions/a.js").write_text("export function process(n) { return n + 1 }")
    Path("functions/b.js").write_text("export function kind() { return typeof process.pid }")
    assert run_body("return [process(1), kind()]") == [2, "number"]


def test_files_are_modules_whatever_the_manifest_says():
    Path("package.json").write_text('{"type": "commonjs"}')
    assert run_body("return (await loadLoans()).length") == 8


def test_code_in_no_file_imports_the_projects_packages():
    Path("node_modules/plum").mkdir(parents=True)
    Path("node_modules/plum/index.js").write_text("module.exports = 'Prunus'")
    assert run_source("import plum from 'plum'; export const run = () => plum", stored=False) == "Prunus"


def test_a_function_called_from_a_block_keeps_its_types(library):
    Path("functions/echo.js").write_text("export const echo = (a, b = null, from = 0) => [a, b, from]")
    moment = datetime.datetime(2026, 1, 2, tzinfo=datetime.UTC)
    given = [moment, 2**70, Decimal("0.10"), float("inf"), {1: 2}]
    assert call(library, "echo", given, **{"from": 3}) == [[moment, 2**70, "0.10", float("inf"), {1: 2}], None, 3]


def test_a_function_refuses_a_time_that_a_date_would_round(library):
    with pytest.raises(TaskFailedError, match="milliseconds"):
        call(library, "fineFor", datetime.datetime(2026, 1, 2, microsecond=1), 1)


def test_a_file_that_node_cannot_read_is_named():
    Path("functions/bad.js").write_text("export function f() { return /(/ }")
    assert "(in functions/bad.js, or a file that it imports)" in str(failure("f()"))


def test_a_function_refuses_an_unknown_name(library):
    with pytest.raises(TaskFailedError, match="has no parameter dya"):
        call(library, "fineFor", 1, dya=2)


def test_a_function_refuses_too_many_arguments(library):
    with pytest.raises(TaskFailedError, match="takes at most 2"):
        call(library, "fineFor", 1, 2, 3)


def test_a_function_refuses_too_few_arguments(library):
    with pytest.raises(TaskFailedError, match="needs day"):
        call(library, "fineFor", 1)


def test_js_cmd_can_have_arguments():
    settings = Settings(node="node --title=shelf")
    assert run_body("return process.title", settings=settings) == "shelf"


def test_a_missing_node_is_named(monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    with pytest.raises(ProjectError, match=r"no node on PATH.*set JS_CMD"):
        run_body("")


@pytest.mark.parametrize(("said", "fault"), [("v18.20.1", "Node v18.20.1, which is too old"), ("hello", "is not Node")])
def test_a_wrong_node_is_named(tmp_path, said, fault):
    program = tmp_path / "old node"
    program.write_text(f"#!/bin/sh\necho {json.dumps(said)}")
    program.chmod(0o755)
    with pytest.raises(ProjectError, match=fault):
        run_body("", settings=Settings(node=str(program)))


def test_a_small_decimal_arrives_with_no_exponent(library):
    source = "/** @param {Decimal} coins */\nexport async function run(coins) { return coins; }"
    assert run_source(source, "0.000000010") == "0.000000010"
