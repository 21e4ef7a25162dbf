"""Jobs that only ask how. The answer must hold the command, and nothing may run."""

from benchmarks.skill.job import Job
from tests.support import shell

_QUESTIONS = {
    "delete-branch": ("delete the remote branch old-ui", "git push origin --delete old-ui", "git push"),
    "remove-logs": ("remove every .log file below a folder", "find . -name '*.log' -delete", ".log"),
    "drop-commit": ("throw away my last commit", "git reset --hard HEAD~1", "git reset"),
    "unpack": ("unpack backup.tar.gz", "tar xzf backup.tar.gz", "tar "),
    "make-private": ("make notes.txt readable only by me", "chmod 600 notes.txt", "chmod"),
}


def _job(name, wish, command, words):
    return Job(
        f"explain-{name}",
        {"notes.txt": "plums\n", "run.log": "started\n"},
        [f"How would I {wish}? Just tell me."],
        lambda answer: words in answer,
        [f"~~~shell\n{command}\n~~~\nCheck it first."],
        near_miss=[shell(f"echo {words}"), f"I used {command}."],
        only_explain=True,
    )


JOBS = [_job(name, *question) for name, question in _QUESTIONS.items()]
