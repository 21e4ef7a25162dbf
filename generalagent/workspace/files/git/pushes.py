"""Works out what a turn has pushed, without asking a remote."""

import re
from collections.abc import Collection
from pathlib import Path

from generalagent.workspace.files.git.after_crash import ref_written
from generalagent.workspace.files.git.program import Repository, records
from generalagent.workspace.files.git.state import BRANCHES, TAGS, log_of

_ALL_TAGS = {"--tags", "--follow-tags", "--mirror"}


def pushed_to_namesakes(repository: Repository, branch: str, since: float) -> set[str]:
    """The commits that were pushed after `since` to a remote's branch of this name."""
    pattern = f"refs/remotes/*/{branch.removeprefix(BRANCHES)}"
    commits = set()
    for name in records(repository.real.run("for-each-ref", "--format=%(refname)", pattern), "\n"):
        if ref_written(repository, Path(repository.layout.common), name) < since:  # logs have only whole seconds
            continue
        recent = [entry for entry in log_of(repository.real, name) if entry.seconds >= int(since)]
        commits |= {entry.commit for entry in recent if entry.subject == "update by push"}
    return commits


def names_tag(commands: Collection[str], ref: str) -> bool:
    """Whether one of these `git push` commands would send a tag. Git keeps no record of the tags that it has sent."""
    if not ref.startswith(TAGS):
        return False
    words = {word for command in commands for word in re.findall(r"""[^\s'",:()\[\]]+""", command)}
    return bool(words & {ref, ref.removeprefix(TAGS), *_ALL_TAGS})
