import pytest

from generalagent.common.masking import Secrets

OURS = "our-own-key-0123456789"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GITHUB_TOKEN", "abc"),
        ("PGPASSWORD", "postgres"),
        ("STRIPE_KEY", "q8Zr41LmWx"),
        ("npm_config__authToken", "q8Zr41LmWx"),
        ("AWS_ACCESS_KEY_ID", "anything"),
        ("AWS_SESSION_TOKEN", "anything"),
        ("DATABASE_URL", "postgres://app:postgres@db/app"),
        ("INNOCENT", "ghp_" + "a1B2" * 9),
        ("COPY", OURS),
    ],
)
def test_an_environment_without_any_secret_lacks(name, value):
    assert Secrets([OURS]).without_any({name: value}, keep=()) == {}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PWD", "/home/x"),
        ("KEYBOARD", "us"),
        ("TOKEN_LIMIT", "4096"),
        ("SSH_KEY_PATH", "/home/x"),
        ("AWS_REGION", "eu-west-1"),
        ("GIT_AUTHOR_NAME", "Ann Lee 3rd"),
        ("GIT_CONFIG_KEY_0", "safe.directory"),
        ("TOKENIZERS_PARALLELISM", "false"),
        ("HTTP_PROXY", "http://proxy:3128"),
    ],
)
def test_an_environment_without_any_secret_still_has(name, value):
    assert Secrets().without_any({name: value}, keep=()) == {name: value}


def test_keeping_brings_back_only_the_secrets_of_others():
    environment = {"NPM_TOKEN": "q8Zr41LmWx", "OPENAI_API_KEY": OURS}
    assert Secrets([OURS]).without_any(environment, keep=environment) == {"NPM_TOKEN": "q8Zr41LmWx"}
