"""Skills on disk."""

from pathlib import Path


def write_skill(base, name="jam", text="Boil the plums.", front="description: Makes jam.", shelf=".agents"):
    """Give the path of the SKILL.md."""
    path = Path(base, shelf, "skills", name, "SKILL.md")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"---\nname: {name}\n{front}\n---\n{text}\n")
    return path


def home_skill(*arguments, **options):
    return write_skill(Path.home(), *arguments, **options)


def read(path):
    return f"```file read {path}\n```"
