"""An agent's skills: which there are, which the user has accepted, and which files the model may read unasked."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from generalagent.common.credentials import is_in_credential_store
from generalagent.common.fileio import cause
from generalagent.common.ignore import is_private
from generalagent.common.text import visible
from generalagent.interpreter.session import Session
from generalagent.interpreter.skills.places import Place, places_of_skills
from generalagent.interpreter.skills.skill import Skill
from generalagent.settings import data_folder

if TYPE_CHECKING:
    from generalagent.interpreter.skills.reading import Stamps


class _Reading(NamedTuple):
    stamps: "Stamps"
    skill: Skill


class Catalogue:
    """It is empty until `look` is called. A skill is read again only when one of its files has changed."""

    def __init__(self) -> None:
        self.usable: dict[str, Skill] = {}  # by name, as are the unaccepted
        self.unaccepted: dict[str, Skill] = {}
        self.problems: list[str] = []
        self._places: dict[Path, Place] = {}  # by folder
        self._readings: dict[Place, _Reading] = {}
        self._accepted: set[str] = set()  # digests, in case their receipts cannot be written

    @classmethod
    def of(cls, session: Session) -> "Catalogue":
        return session.shared(cls, cls)

    def look(self, root: Path) -> None:
        usable: dict[str, Skill] = {}
        unaccepted: dict[str, Skill] = {}
        problems = []
        places = places_of_skills(root)
        for place in places:
            try:
                skill = self._read(place)
            except (OSError, ValueError) as error:
                problems.append(visible(f"Skipped the skill {place.named}: {cause(error)}."))
                continue
            nearer = usable.get(skill.name) or (unaccepted.get(skill.name) if skill.digest else None)
            if nearer is None:
                (usable if self._is_accepted(skill) else unaccepted)[skill.name] = skill
            elif bool(nearer.digest) == bool(skill.digest) and nearer.text != skill.text:
                problems.append(visible(f"Skipped the skill {place.named}: {nearer.path} has the same name."))
        self.usable = usable
        self.unaccepted = unaccepted
        self.problems = problems
        self._places = {place.folder: place for place in places}

    def accept(self, skills: Iterable[Skill] | None = None) -> None:
        """By default, all. The yes is for the content that each was read from, whatever is there by now."""
        for skill in self.unaccepted.values() if skills is None else skills:
            if skill.digest:
                self._accepted.add(skill.digest)
                with suppress(OSError):  # the next start asks again
                    _receipt(skill).parent.mkdir(parents=True, exist_ok=True)
                    _receipt(skill).touch()

    def offers(self, path: Path) -> bool:
        """Whether the model may look at a file or folder unasked, as part of a skill."""
        skill = self._skill_around(path)
        return skill is not None and (skill.is_for_model or not _is_same(path, skill.path))

    def skill_in(self, path: Path) -> Skill | None:
        """The skill whose SKILL.md this is."""
        skill = self._skill_around(path)
        return skill if skill and _is_same(path, skill.path) else None

    def _skill_around(self, path: Path) -> Skill | None:
        for skill in self.usable.values():
            if _holds(skill, path) and self._is_unchanged(skill):
                return skill
        return None

    def _is_unchanged(self, skill: Skill) -> bool:
        try:
            return self._read(self._places[skill.folder]).digest == skill.digest
        except (OSError, ValueError):
            return False

    def _is_accepted(self, skill: Skill) -> bool:
        return not skill.digest or skill.digest in self._accepted or os.path.exists(_receipt(skill))

    def _read(self, place: Place) -> Skill:
        from generalagent.interpreter.skills import reading

        stamps = reading.stamps_of(place)
        if place not in self._readings or self._readings[place].stamps != stamps:
            self._readings[place] = _Reading(stamps, reading.read_skill(place, stamps))
        return self._readings[place].skill


def _receipt(skill: Skill) -> Path:
    return data_folder() / "accepted" / skill.digest


def _is_same(path: Path, other: Path) -> bool:
    return os.path.realpath(path) == os.path.realpath(other)


def _holds(skill: Skill, path: Path) -> bool:
    """Whether it really lies in the skill's folder, and looks like a secret neither as it is named nor as it is."""
    if _is_same(path, skill.path):
        return True
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(skill.folder) or is_in_credential_store(str(real)):
        return False
    names = real.relative_to(skill.folder).parts
    return not any(map(is_private, (*names, path.name) if names else ()))
