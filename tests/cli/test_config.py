import json

import pytest

from tests.support import KEY, command


@pytest.fixture
def printed():
    env = {"OPENAI_API_KEY": KEY, "OPENAI_API_BASE": "http://ann:hunter22@127.0.0.1:1/v1"}
    return command("config", "--json", "--context-tokens", 9, env=env).stdout


def test_json_has_each_value_with_its_type(printed):
    assert 9 in [row["value"] for row in json.loads(printed).values()]


@pytest.mark.parametrize("secret", [KEY, "hunter22"])
def test_json_holds_no_secret(printed, secret):
    assert secret not in json.dumps(json.loads(printed))
