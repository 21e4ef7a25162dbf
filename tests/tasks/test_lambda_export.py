"""The files that `export --lambda` adds."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from generalagent.settings import Settings
from generalagent.tasks.errors import ProjectError
from generalagent.tasks.export import export
from generalagent.tasks.lambda_export import add_lambda_files
from generalagent.tasks.project import Project
from tests.support import command, stored_bytes
from tests.support.aws_lambda import cfn_lint, export_for_lambda, needs_tools

PASSWORD = "correct-horse"
# Names that YAML takes for booleans, that give the same parameter, that the template has anyway, and that Lambda owns.
ENV = f"""SHOP_PASSWORD={PASSWORD}
NO=1
shop_password=
TOKEN=
GENERALAGENT_TOKEN=the-token-of-this-machine
OPENAI_API_KEY=sk-the-key-of-this-machine
AWS_REGION=eu-west-1
PYTHON_CMD=/opt/python
"""


@pytest.fixture(scope="class")
def target(class_shop):
    Path(".env").write_text(ENV)
    return export_for_lambda(class_shop.parent / "out")


@pytest.fixture(scope="class")
def template(target):
    return (target / "template.yaml").read_text()


@pytest.mark.xdist_group("lambda-export")
class TestAnExport:
    @needs_tools
    def test_passes_cfn_lint(self, target):
        done = cfn_lint(target / "template.yaml")
        assert done.returncode == 0, done.stdout + done.stderr

    @pytest.mark.parametrize("secret", [PASSWORD, "the-token-of-this-machine", "sk-the-key-of-this-machine"])
    def test_holds_no_secret(self, target, secret):
        assert secret.encode() not in stored_bytes(target)

    def test_shows_no_parameter(self, template):
        assert template.count("NoEcho: true") == template.count("Type: String")

    def test_has_a_parameter_for_each_of_two_similar_names(self, template):
        assert re.findall(r'(?i)"shop_password": !Ref (\w+)', template) == ["EnvShopPassword", "EnvShopPassword2"]

    @pytest.mark.parametrize("name", ["AWS_REGION", "PYTHON_CMD"])
    def test_does_not_set_what_belongs_to_lambda_or_to_this_machine(self, template, name):
        assert name not in template

    def test_names_what_it_does_not_set(self, target):
        assert "AWS_REGION, PYTHON_CMD" in (target / "README.md").read_text()

    def test_gives_a_task_time_to_meet_its_own_limit(self, template):
        assert "Timeout: 330\n" in template

    @pytest.mark.parametrize("text", ["Events are buffered", "have not deployed it to AWS"])
    def test_states_its_limits(self, target, text):
        assert text in (target / "README.md").read_text()

    def test_deploys_with_each_parameter_that_has_no_default(self, target):
        commands = re.search(r"sam build\n.*?(?=```)", (target / "README.md").read_text(), re.DOTALL)[0]
        env = {"PATH": os.defpath, "GENERALAGENT_TOKEN": "t", "SHOP_PASSWORD": "a b", "NO": "1"}
        script = f'sam() {{ printf "%s\\n" "$@"; }}\n{commands}'
        words = subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True).stdout.splitlines()
        assert words[-4:] == ["--parameter-overrides", "Token='t'", "EnvShopPassword='a b'", "EnvNo='1'"]

    def test_builds_on_the_exports_own_image(self, target):
        assert (target / "Dockerfile.lambda").read_text().startswith((target / "Dockerfile").read_text())


def lambda_files_of(folder):
    draft = folder.with_name("draft")
    draft.mkdir()
    (draft / "Dockerfile").touch()
    add_lambda_files(Project(folder), draft)
    return draft


@pytest.mark.parametrize(("limit", "timeout"), [("0.5", 31), ("870", 900), ("3600", 900), ("inf", 900)])
def test_the_timeout_follows_the_projects(shop, limit, timeout):
    Path("generalagent.toml").write_text(f"timeout = {limit}")
    assert f"Timeout: {timeout}\n" in (lambda_files_of(shop) / "template.yaml").read_text()


def test_a_timeout_that_lambda_cuts_short_is_pointed_out(shop, tmp_path):
    Path("generalagent.toml").write_text("timeout = 3600")
    assert "about 870 s" in command("export", tmp_path / "out", "--lambda").stderr


@pytest.mark.parametrize("name", ["X", "my.key", "_HIDDEN"])
def test_a_variable_that_lambda_cannot_have_is_refused(shop, tmp_path, name):
    Path(".env").write_text(f"{name}=1")
    with pytest.raises(ProjectError, match=f"cannot have these variables of .env: {name}"):
        export(Project(shop), tmp_path / "out", Settings(), for_lambda=True)
    assert not (tmp_path / "out").exists()


def test_more_variables_than_a_template_takes_are_refused(shop):
    Path(".env").write_text("".join(f"NAME{number}=\n" for number in range(192)))
    with pytest.raises(ProjectError, match="has 192 variables"):
        lambda_files_of(shop)


@pytest.mark.parametrize(("folder", "stack"), [("2 My_Shop; rm", "agent-2-my-shop-rm"), ("果园", "agent")])
def test_any_folders_name_gives_a_valid_stack(tmp_path, folder, stack):
    draft = lambda_files_of(Project.create(tmp_path / folder).folder)
    assert f"--stack-name {stack} " in (draft / "README.md").read_text()
