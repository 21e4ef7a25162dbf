"""What is recorded of a command that has the user's terminal."""

import random

import pytest

from generalagent.runtime.recorder import FULL_SCREEN, REST_LEFT_OUT, Recorder


def line(keys, echoed=True):
    return lambda recorder: recorder.note_keys(keys, by_line=True, echoed=echoed)


def single(keys):
    return lambda recorder: recorder.note_keys(keys, by_line=False, echoed=False)


CASES = {
    "an answer": ([b"Go? ", line(b"y\r"), b"y\r\nvery well\r\n"], "Go? [typed]\nvery well\n"),
    "a password, printed": ([line(b"hunter2\r", False), b"no hun\x1b[1mter2\r\n"], "no [typed]\n"),
    "a rubbed-out word": ([line(b"oops\x7f\x7f\x7f\x7f\r"), b"oops\b \b\r\nok\r\n"], "[typed]\nok\n"),
    "single keys": ([b">>> ", single(b"x"), b"x\r\n1\r\n"], f">>> {REST_LEFT_OUT}\n"),
    "a full screen": ([b"a\r\n\x1b[?1049hprivate\x1b[?1049lb"], f"a\r\n{FULL_SCREEN}\nb"),
    "the terminal's own report": ([single(b"\x1b[3;1R"), b"ok"], "ok"),
    "an interruption": ([line(b"\x03"), b"^Csummary"], "^Csummary"),
}


@pytest.mark.parametrize(("steps", "expected"), CASES.values(), ids=CASES)
def test_the_record_is_the_same_however_the_output_is_cut(steps, expected):
    for seed in range(20):
        cuts = random.Random(seed)
        written = []
        recorder = Recorder(written.append)
        for step in steps:
            if callable(step):
                step(recorder)
                continue
            while step:
                size = cuts.randint(1, 6)
                recorder.note_output(step[:size])
                step = step[size:]
        recorder.finish()
        assert "".join(written) == expected
