"""What each page shows and each form does. These run in a thread, and know nothing of HTTP."""

from collections.abc import Mapping, Sequence
from urllib.parse import urlencode

from attrs import field, frozen

from openlore.knowledge.conflicts import dismiss, keep, merge
from openlore.knowledge.entries import Entry, fold
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.forges import forge_of
from openlore.knowledge.freshness import state_of
from openlore.knowledge.health import health, level_status
from openlore.knowledge.levels import INDIVIDUAL, Level, find_level
from openlore.knowledge.proposals import proposals_to
from openlore.knowledge.resolution import LevelEntry
from openlore.knowledge.scope import Project
from openlore.knowledge.search import search
from openlore.knowledge.sync import sync
from openlore.knowledge.writing import Writer
from openlore.web.responses import HttpError

PAGE_SIZE = 50
SEARCH_LIMIT = 200

Form = Mapping[str, str]


@frozen
class Page:
    """A template to render, by its short name."""

    name: str
    values: dict[str, object] = field(factory=dict)
    status: int = 200


@frozen
class FormResult:
    """Where to go after a form, and what to say there."""

    location: str
    messages: list[str]
    failures: list[str] = field(factory=list)
    #: The change is only a proposal so far.
    is_pending: bool = False


def entry_url(key: str, level: Level = INDIVIDUAL) -> str:
    return "/entry?" + urlencode({"key": key, "level": level.number})


def overview(project: Project, form: Form) -> Page:
    recent = sorted(project.scope.entries(), key=lambda each: -each.entry.updated_at)[:8]
    disputed = len(project.scope.conflicts())
    return Page("overview", {"health": health(project), "recent": recent, "conflicts": disputed})


def browse(project: Project, form: Form) -> Page:
    level = _level(project, form) if form.get("level") else None
    found = project.scope.entries(level=level, tag=form.get("tag"), negated="negated" in form)
    notes: list[str] = []
    if text := form.get("q", "").strip():
        # Search knows only what counts; here the overridden and the negated are wanted too.
        hits, notes, _ = search(project, text, SEARCH_LIMIT)
        ranks = {each.entry.key: rank for rank, each in enumerate(hits)}
        found = [
            each
            for each in found
            if each.entry.key in ranks
            or text.lower() in f"{each.entry.key} {each.entry.value}".lower()
        ]
        found.sort(key=lambda each: ranks.get(each.entry.key, SEARCH_LIMIT))
    return Page("browse", {"notes": notes, **_paged("/browse", found, form)})


def entry(project: Project, form: Form) -> Page:
    key, level = form.get("key", ""), _level(project, form)
    resolution = project.scope.resolve(key)
    item, history = resolution.at(level), project.scope.history(key, level)
    if item is None and not history:
        raise HttpError(404, f"There is no entry {key} at {level.name}.")
    values: dict[str, object] = {
        "level": level,
        "resolution": resolution,
        "item": item,
        "history": history[::-1],
        "source_url": item and _source_url(project, item),
    }
    return Page("entry", values)


def new_form(project: Project, form: Form) -> Page:
    return Page("form", {"is_new": True})


def edit_form(project: Project, form: Form) -> Page:
    own = _own_entry(project, form.get("key", ""))
    if own is None:
        raise HttpError(404, "You have no entry with this key.")
    filled = {"key": own.key, "value": own.value, "tags": ", ".join(own.tag_list)}
    if own.is_for_all_projects:
        filled["all_projects"] = "on"
    return Page("form", {"is_new": False, "form": filled | {"seen": _version(own)}})


def save(project: Project, form: Form) -> Page | FormResult:
    """Store an entry. A refusal shows the form again, with all that was typed."""
    key, is_new = form.get("key", "").strip(), "seen" not in form
    try:
        level = _level(project, form)
        own = None if level.number else _own_entry(project, key)
        if own and form.get("seen") != _version(own):
            form, is_new = {**form, "seen": _version(own)}, False
            raise KnowledgeError(f"saving again will replace what {key} says now: {own.value}")
        tags = form.get("tags") or (None if is_new else "")
        value = form.get("value", "")
        written = _writer(project).store(
            level, key, value, tags, all_projects="all_projects" in form
        )
    except KnowledgeError as error:
        return Page("form", {"is_new": is_new, "form": form, "problem": str(error)}, 400)
    if written.proposal:
        return FormResult("/sync", written.remarks, is_pending=True)
    return FormResult(entry_url(key), ["Saved.", *written.remarks])


def delete(project: Project, form: Form) -> FormResult:
    key = form.get("key", "")
    remarks = _writer(project).delete(INDIVIDUAL, key).remarks
    return FormResult(entry_url(key), ["Deleted. The history keeps its text.", *remarks])


def negate(project: Project, form: Form) -> FormResult:
    key, level = form.get("key", ""), _level(project, form)
    written = _writer(project).negate(level, key, form.get("reason", ""))
    return FormResult(
        entry_url(key, level), written.remarks or ["Negated."], is_pending=bool(written.proposal)
    )


def promote(project: Project, form: Form) -> FormResult:
    key = form.get("key", "")
    written = _writer(project).promote(key, _level(project, form))
    return FormResult(entry_url(key), written.remarks, is_pending=True)


def conflicts(project: Project, form: Form) -> Page:
    found = project.scope.conflicts(dismissed="all" in form)
    return Page("conflicts", _paged("/conflicts", found, form))


def settle(project: Project, form: Form) -> Page | FormResult:
    key, writer = form.get("key", ""), _writer(project)
    try:
        if form.get("signature") != project.scope.resolve(key).signature:
            raise KnowledgeError(f"{key} has changed since the page was shown; look again")
        if "keep" in form:
            said = keep(writer, key, find_level(project.config.levels, form["keep"]))
        elif "value" in form:
            said = merge(writer, key, _level(project, form), form["value"])
        else:
            said = dismiss(writer, key)
    except KnowledgeError as error:
        shown = _paged("/conflicts", [project.scope.resolve(key)], {})
        return Page("conflicts", {**shown, "problem": str(error)}, 400)
    remains = any(fold(each.key) == fold(key) for each in project.scope.conflicts())
    return FormResult("/conflicts", said, is_pending=remains)


def sync_status(project: Project, form: Form) -> Page:
    levels = project.config.shared_levels
    proposals = [(x, level) for level in levels for x in proposals_to(project.store, level, None)]
    proposals.sort(key=lambda pair: (pair[0].state != "open", -pair[0].created_at))
    statuses = [(level, level_status(project, level)) for level in levels]
    synced = {level.source: state_of(project.store, level).synced_at for level in levels}
    return Page(
        "sync", {"statuses": statuses, "synced": synced, "proposals": proposals[:PAGE_SIZE]}
    )


def sync_now(project: Project, form: Form) -> FormResult:
    report = sync(project, force=True)
    outcome = "The sync had failures" if report.errors else "Synced"
    return FormResult("/sync", [f"{outcome}: {report.summary}.", *report.notes], report.errors)


def _own_entry(project: Project, key: str) -> Entry | None:
    found = project.scope.resolve(key).at(INDIVIDUAL)
    return found.entry if found else None


def _version(entry: Entry) -> str:
    """A value that differs after any write, so that a form notices an edit made behind it."""
    return f"{entry.id}.{entry.times_seen}"


def _writer(project: Project) -> Writer:
    return Writer(project, "dashboard")


def _level(project: Project, form: Form) -> Level:
    return find_level(project.config.levels, form.get("level") or INDIVIDUAL.number)


def _source_url(project: Project, item: LevelEntry) -> str | None:
    forge = forge_of(item.level, project.config.git)
    return forge.file_url(item.entry.commit_sha, item.entry.path) if forge else None


def _paged(path: str, items: Sequence[object], form: Form) -> dict[str, object]:
    last = max((len(items) - 1) // PAGE_SIZE + 1, 1)
    wanted = form.get("page", "")[:9]
    number = min(max(int(wanted), 1), last) if wanted.isdecimal() else 1

    def link(to: int) -> str | None:
        return f"{path}?{urlencode({**form, 'page': to})}" if 1 <= to <= last else None

    pages = {"number": number, "last": last, "before": link(number - 1), "after": link(number + 1)}
    shown = items[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]
    return {"items": shown, "count": len(items), "pages": pages}
