"""Sessions with every feature plugged in. The server and `openlore mcp` both start here."""

from typing import Any

from attrs import evolve
from twisted.application.service import MultiService

from openlore.commands.skills.custom import load_skills
from openlore.config.settings import Settings
from openlore.indexing.service import Indexes
from openlore.session.sessions import Sessions


class Core(MultiService):
    def __init__(self, settings: Settings, reactor: Any) -> None:
        super().__init__()
        self.sessions = Sessions(settings, reactor)
        self._add_skills(settings)
        self.indexes = Indexes(self.sessions)
        self.indexes.setServiceParent(self)
        self.sessions.setServiceParent(self)

    def _add_skills(self, settings: Settings) -> None:
        skills = load_skills(settings.skills_dir)
        facts = self.sessions.facts
        self.sessions.facts = evolve(facts, extra={**facts.extra, "skills": skills})
        self.sessions.add_commands("openlore.commands.skills.custom:skill_commands", skills)
