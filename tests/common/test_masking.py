import base64
import json
import random
import textwrap
from pathlib import Path

import pytest

from generalagent.common.masking import Secrets, StreamMasker
from tests.support.secret_values import GITHUB, KEY_LINES, PRIVATE_KEY, TOKEN

JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjMifQ." + "q8Zr41LmWx" * 3
SHOWN = {
    f"token: {GITHUB}\n": GITHUB,
    f'"a\\n{GITHUB}"': GITHUB,
    f"\x1b[31m{GITHUB}\x1b[0m": GITHUB,
    "id AKIA" + "Q8ZR41LMWX7B2CDE.": "Q8ZR41LMWX7B2CDE",
    "aws_secret_access_key = " + "q8Zr41Lm/x" * 4 + "\n": "q8Zr41Lm",
    "//npm.example/:_authToken=" + "q8Zr41Lm-x" * 3: "q8Zr41Lm",
    "> Authorization: Bearer " + "q8Zr41LmWx" * 3 + "\n": "q8Zr41Lm",
    f"Bearer {JWT}": "q8Zr41LmWx",
    "url = postgres://app:hunter2@db/app\n": "hunter2",
    "redis://:pa$$w@rd9@cache:6379": "pa$$w@rd9",
    "MAIL_PASSWORD='7hG2kq9ZzP01x'\n": "7hG2kq9ZzP01x",
    f"it is {TOKEN}.": TOKEN,
}
KEY_FORMS = [
    PRIVATE_KEY,
    PRIVATE_KEY.replace("\n", "\r\n"),
    json.dumps({"private_key": PRIVATE_KEY}),
    textwrap.indent(PRIVATE_KEY, "    "),
    textwrap.indent(PRIVATE_KEY, "+"),
    "".join(f"id.pem:{number}:{line}\n" for number, line in enumerate(PRIVATE_KEY.splitlines())),
    PRIVATE_KEY[:400],
    PRIVATE_KEY.split("\n", 5)[-1],
]


@pytest.fixture
def secrets(monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", TOKEN)
    return Secrets()


def streamed(secrets, text, rng):
    stream = StreamMasker(secrets)
    size = rng.choice([1, 3, 20, 300])
    parts = []
    while text:
        length = rng.randint(1, size)
        parts.append(stream.feed(text[:length]))
        text = text[length:]
    return "".join(parts) + stream.flush()


@pytest.mark.parametrize("text", SHOWN)
def test_a_secret_is_masked(secrets, text):
    assert SHOWN[text] not in secrets.mask(text)


@pytest.mark.parametrize("text", KEY_FORMS, ids=range(len(KEY_FORMS)))
def test_no_line_of_a_private_key_is_left(secrets, text):
    masked = secrets.mask(text)
    assert [line for line in KEY_LINES if line[:16] in masked] == []
    assert masked.count("\n") == text.count("\n")


@pytest.mark.parametrize("text", [*SHOWN, *KEY_FORMS[:-1]], ids=lambda text: repr(text[:12]))
def test_a_stream_is_masked_as_the_whole_text_is(secrets, text):
    rng = random.Random(1)
    text = f"before\n{text}\nafter"
    for _ in range(8):
        assert streamed(secrets, text, rng) == secrets.mask(text)


def test_a_stream_does_not_show_the_end_of_a_key_that_has_no_beginning(secrets):
    rng = random.Random(2)
    shown = "".join(streamed(secrets, KEY_FORMS[-1], rng) for _ in range(8))
    assert [line for line in KEY_LINES if line[-12:] in shown] == []


def test_masking_twice_changes_nothing(secrets):
    masked = secrets.mask("\n".join([*SHOWN, *KEY_FORMS]))
    assert secrets.mask(masked) == masked


@pytest.mark.parametrize("text", ["Name: ", "working...", "50%\r", "done\n"])
def test_a_stream_does_not_hold_ordinary_text_back(secrets, text):
    assert StreamMasker(secrets).feed(text) == text


@pytest.mark.parametrize(
    "line",
    [
        "KEY=1",
        "TOKEN_LIMIT=4096",
        "MAX_TOKENS=100000000",
        "PASSWORD=postgres",
        "DB_PASSWORD=development",
        "SSH_KEY_PATH=/home/x",
        "SSH_KEY=/home/x/.ssh/id_ed25519",
        "KEYBOARD=us",
        "SORT_KEY=created_at",
        "API_KEY=your-api-key-here",
        "COMMIT=5446949c0ffee5446949c0ffee5446949c0ffee12",
        "TENANT=123e4567-e89b-12d3-a456-426614174000",
        "URL=http://user:${PASS}@host",
    ],
)
def test_an_ordinary_variable_is_left_alone(monkeypatch, line):
    monkeypatch.setenv(*line.split("="))
    assert Secrets().mask(line) == line


@pytest.mark.parametrize(
    "text",
    [
        'GITHUB_TOKEN = os.environ["GITHUB_TOKEN"]',
        "run(API_KEY=settings.oauth2client_key)",
        'f"https://{user}:{password}@{host}"',
        "http://localhost:8080/@ann",
        "sk-toggleable-label-arrow-2 and task-0123456789abcdef0123456789",
        'if text.startswith("-----BEGIN RSA PRIVATE KEY-----"):\n    return loadPrivateKey(text)\n',
        "-----BEGIN CERTIFICATE-----\n" + base64.b64encode(bytes(range(48))).decode() + "\n-----END CERTIFICATE-----",
    ],
)
def test_ordinary_text_is_left_alone(secrets, text):
    assert secrets.mask(text) == text


def test_a_value_stays_masked_after_the_file_has_changed(project):
    secrets = Secrets()
    secrets.watch(project)
    for value in ("first-9Zq81x", "the-second-7Yp20w"):
        Path(".env").write_text(f"A_TOKEN={value}\n")
        secrets.refresh()
    assert secrets.mask("first-9Zq81x the-second-7Yp20w").count("[masked-secret-") == 2


def test_a_value_is_masked_as_json_spells_it(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", 'q8"Zr\\41é')
    assert "Zr" not in Secrets().mask(json.dumps('q8"Zr\\41é'))


def test_a_placeholder_after_bearer_is_left_alone(secrets):
    assert secrets.mask("Bearer YOUR_ACCESS_TOKEN_GOES_HERE") == "Bearer YOUR_ACCESS_TOKEN_GOES_HERE"
