"""What a docset asks of the content that is written to it: OKF, and valid skills.

Both functions read the disk, so keep them off the reactor. They parse front matter only.
"""

import posixpath

from twisted.logger import Logger

from openlore.access.policy.docsets import Docset
from openlore.base.config.settings import Settings
from openlore.documents.conventions import okf
from openlore.documents.conventions.skills import SKILL_FILE, SkillFile
from openlore.vfs.collections import MARKER, is_part_of_skill, skill_folders
from openlore.vfs.folder import FolderSource
from openlore.vfs.source import join

log = Logger()


def checks_content(docset: Docset, source: FolderSource, inner: str, settings: Settings) -> bool:
    """Whether `content_refusal` could refuse a change to the path `inner` of `source`."""
    return _is_okf(docset, inner) or _is_skill(source, inner, settings)


def content_refusal(
    docset: Docset,
    source: FolderSource,
    inner: str,
    path: str,
    content: bytes | None,
    settings: Settings,
) -> str | None:
    """Why `inner`, which the caller sees at `path`, may not get `content`. None removes it."""
    # A skill has a format of its own, which OKF would contradict.
    if _is_skill(source, inner, settings):
        reason = _linked_refusal(source, inner, content) or _invalid_skill(path, content)
        return reason and f"skills: {path}: {reason}"
    if content is None or docset.okf is None or not _is_okf(docset, inner):
        return None
    problem = okf.concept_problem(posixpath.basename(path), content)
    if problem and not docset.okf.enforce:
        log.warn("okf: {path}: {problem}", path=path, problem=problem)
        return None
    return problem and f"okf: {path}: {problem}"


def _is_okf(docset: Docset, inner: str) -> bool:
    name = posixpath.basename(inner or docset.path)
    return docset.okf is not None and okf.applies_to(name, docset.okf.patterns)


def _is_skill(source: FolderSource, inner: str, settings: Settings) -> bool:
    enabled = settings.plugins.skills.enabled
    return enabled and not inner.endswith(MARKER) and is_part_of_skill(source, inner)


def _invalid_skill(path: str, content: bytes | None) -> str | None:
    folder, name = posixpath.split(path)
    if content is None or name != SKILL_FILE:
        return None
    findings = SkillFile.of(content).findings(posixpath.basename(folder))
    return "; ".join(finding.message for finding in findings) or None


def _linked_refusal(source: FolderSource, inner: str, content: bytes | None) -> str | None:
    """An update would overwrite an edit to an imported skill, so only its `remote` may change."""
    for folder in skill_folders(source, posixpath.dirname(inner)):
        path = join(folder, SKILL_FILE)
        try:
            with source.open(path) as reader:
                skill = SkillFile.of(reader.read_all())
        except OSError:
            continue
        if not (skill.remote and skill.remote.commit):
            continue
        if (
            inner != path
            or content is None
            or not skill.differs_only_in_remote(SkillFile.of(content))
        ):
            return (
                f"this skill is linked to {skill.remote.repo} and read-only; "
                "`skills remove-remote` makes it yours to edit"
            )
    return None
