"""Proposals: changes to a shared level, as a pushed branch and, on a forge, a pull request.

Proposals have their own table. Nothing of one is searched until it arrives with a sync.
"""

import hashlib
import time
from typing import NamedTuple

from openlore.base.redaction import likely_secrets
from openlore.knowledge.entries import Entry, fold, is_key_character, iso_time
from openlore.knowledge.entry_files import negation_body, path_of, write_entry
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.files import Json
from openlore.knowledge.forges import forge_of
from openlore.knowledge.git import Mirror, open_mirror
from openlore.knowledge.levels import Level
from openlore.knowledge.reading import Files, files_by_key, read_files
from openlore.knowledge.scope import Project
from openlore.knowledge.store import Store, placeholders

_PREFIX = "lore/"


class Proposal(NamedTuple):
    """A change that this machine pushed for review."""

    source: str
    key: str
    #: `add`, `update` or `negate`.
    action: str
    #: For a negation, the reason.
    value: str
    content_hash: str
    branch: str
    commit_sha: str
    created_at: float
    #: `open`, `merged` or `closed`.
    state: str = "open"
    pr_number: int | None = None
    pr_url: str | None = None

    @property
    def title(self) -> str:
        return f"lore: {self.action} {self.key}"

    @property
    def advice(self) -> str:
        """Tells the user where the proposal is, and what must happen next."""
        where = self.pr_url or f"the pushed branch {self.branch}"
        return f"Proposed in {where}. It counts once it is merged and synced."

    def describe(self) -> Json:
        names = ("key", "action", "branch", "state", "pr_url")
        return {name: getattr(self, name) for name in names} | {
            "created_at": iso_time(self.created_at)
        }


def save(store: Store, proposal: Proposal) -> None:
    store.execute(
        f"INSERT OR REPLACE INTO entry_proposals VALUES ({placeholders(proposal)})", proposal
    )


def proposals_to(store: Store, level: Level, state: str | None = "open") -> list[Proposal]:
    """The proposals to a level in one state, or in any if `state` is None, oldest first."""
    query = "SELECT * FROM entry_proposals WHERE source = ? AND state = coalesce(?, state)"
    rows = store.execute(f"{query} ORDER BY created_at", (level.source, state))
    return [Proposal(*row) for row in rows]


def propose(
    project: Project, level: Level, key: str, text: str, *, tags: str | None, negate: bool = False
) -> Proposal:
    """Push a branch that sets a key to `text`, or negates it for the reason `text`.

    Repeating a proposal makes no second one. Text that seems to hold a secret is refused.
    """
    if not level.writable:
        raise KnowledgeError(f"the level {level.name} takes no proposals (writable is false)")
    _check_no_secret({"key": key, "reason" if negate else "value": text, "tags": tags or ""})
    with open_mirror(level) as mirror:
        base = mirror.fetch()
        old, onto = _current(mirror, files_by_key(mirror, base).get(fold(key)))
        if old and not project.scope.includes(old):
            raise KnowledgeError(f"{key} at {level.name} is for other projects; choose another key")
        key = old.key if old else key
        action = "negate" if negate else "update" if old else "add"
        _check_change(level, key, old, text, tags, negate)
        if old and negate:
            content = write_entry({"negated": True}, negation_body(text, old.value), onto)
        else:
            fields: Json = {} if tags is None else {"tags": tags.split(",") if tags else None}
            fields |= {"negated": None} if old else {"created_by": "lore-agent"}
            content = write_entry(fields, text, onto)
        digest, taken = hashlib.sha256(content).hexdigest(), mirror.remote_branches(_PREFIX)
        for proposal in proposals_to(project.store, level):
            if (proposal.key, proposal.content_hash) == (key, digest) and proposal.branch in taken:
                break
        else:
            branch = _branch_for(key, taken)
            proposal = Proposal(level.source, key, action, text, digest, branch, "", time.time())
            path = old.path if old else path_of(key)
            commit = mirror.commit_file(base, path, content, proposal.title + "\n")
            mirror.push(commit, branch)
            proposal = proposal._replace(commit_sha=commit)
            save(project.store, proposal)
    return proposal if proposal.pr_url else _with_pull_request(project, level, proposal)


def _check_no_secret(texts: dict[str, str]) -> None:
    for role, text in texts.items():
        if secret := min(likely_secrets(text), default=None):
            line = text.count("\n", 0, secret.start) + 1
            column = secret.start - text.rfind("\n", 0, secret.start)
            raise KnowledgeError(
                f"nothing was pushed: the {role} seems to hold a secret, {secret.kind} at line "
                f"{line}, column {column}. Write a placeholder such as <token> or $NAME there; "
                "if it is no secret, put `commit` or `hash` before a hash, or shorten it"
            )


def _current(mirror: Mirror, files: Files | None) -> tuple[Entry | None, bytes | None]:
    """The entry as the branch has it now, which the last sync may not have seen, and its file."""
    if not files:
        return None, None
    contents = mirror.read([blob for _, blob in files])
    entry = read_files(files, contents)
    return entry, contents[dict(files)[entry.path]]


def _check_change(
    level: Level, key: str, old: Entry | None, text: str, tags: str | None, negate: bool
) -> None:
    if old is None:
        if negate:
            raise KnowledgeError(f"there is no entry {key} at {level.name}")
    elif old.locked:
        raise KnowledgeError(f"{key} is locked at {level.name}; only its maintainers can change it")
    elif old.problem:
        raise KnowledgeError(f"fix {old.path} at {level.name} first: {old.problem}")
    elif negate and old.negated:
        raise KnowledgeError(f"{key} is negated at {level.name} already: {old.negated}")
    elif not (negate or old.negated) and old.value == text and tags in (None, old.tags):
        raise KnowledgeError(f"{key} says just that at {level.name} already")


def _branch_for(key: str, taken: set[str]) -> str:
    dashed = "".join(char if is_key_character(char) else "-" for char in key)
    stem, moment = _PREFIX + dashed.encode()[:80].decode(errors="ignore"), int(time.time())
    while f"{stem}-{moment}" in taken:
        moment += 1
    return f"{stem}-{moment}"


def _with_pull_request(project: Project, level: Level, proposal: Proposal) -> Proposal:
    forge = forge_of(level, project.config.git)
    if forge is None:
        return proposal
    body = f"Proposed with OpenLore for the level {level.name}. It counts once this is merged."
    if proposal.action == "negate":
        body = f"Reason: {proposal.value[:2000]}\n\n{body}"
    try:
        pull = forge.open_pull_request(proposal.branch, level.branch, proposal.title, body)
    except KnowledgeError as error:
        raise KnowledgeError(
            f"the branch {proposal.branch} is pushed, but has no pull request: {error}. "
            "Open one by hand, or fix this and propose the same again"
        ) from None
    proposal = proposal._replace(pr_number=pull.number, pr_url=pull.url)
    save(project.store, proposal)
    return proposal


def find_ended(project: Project, mirror: Mirror, commit: str, notes: list[str]) -> list[Proposal]:
    """The open proposals that were merged or closed by `commit`, with their new state."""
    waiting = proposals_to(project.store, mirror.level)
    if not waiting:
        return []
    files, branches = files_by_key(mirror, commit), mirror.remote_branches(_PREFIX)
    forge = forge_of(mirror.level, project.config.git)
    ended = []
    for proposal in waiting:
        now, _ = _current(mirror, files.get(fold(proposal.key)))
        state = "open"
        # A squash leaves only the content to go by; a reviewer's edit only the commit.
        if (now and now.content_hash == proposal.content_hash) or mirror.contains(
            commit, proposal.commit_sha
        ):
            state = "merged"
        elif forge and proposal.pr_number:
            try:
                state = forge.pull_request(proposal.pr_number).state
            except KnowledgeError as error:
                notes.append(f"cannot tell what became of {proposal.pr_url}: {error}")
                forge = None
            # Merged since we fetched: the next sync brings the file, and ends the proposal.
            if state == "merged" and mirror.fetch() != commit:
                state = "open"
        elif proposal.branch not in branches:
            state = "closed"
        if state != "open":
            ended.append(proposal._replace(state=state))
    return ended
