"""What `lore meta` says about OKF and skills."""

from typing import Any

from openlore.commands.lore._docsets import CallerDocsets
from openlore.documents.conventions import okf
from openlore.documents.conventions.skills import SKILL_FILE, SkillFile
from openlore.vfs.path import VirtualPath


def okf_field(docsets: CallerDocsets, file: VirtualPath) -> dict[str, Any]:
    """The field `okf` for `file`, or nothing if its docset does not ask for that format."""
    if not okf.applies_to(file.name, docsets.okf_patterns(file)) or docsets.is_part_of_skill(file):
        return {}
    with file.open() as reader:
        problem = okf.concept_problem(file.name, reader.read_all())
    return {"okf": {"valid": False, "error": problem} if problem else {"valid": True}}


def is_valid_skill(docsets: CallerDocsets, file: VirtualPath) -> bool:
    """Whether `file` is a valid SKILL.md in a collection."""
    if file.name != SKILL_FILE or not docsets.is_part_of_skill(file):
        return False
    with file.open() as reader:
        skill = SkillFile.of(reader.read_all())
    return not skill.is_exempt and not skill.findings(file.parent().name)
