"""A hook's input, and the form of its output, which both differ by agent."""

import json
import os
import re
from typing import TYPE_CHECKING, Any, NamedTuple

from openlore.knowledge.files import make_parent, read_text, user_path

if TYPE_CHECKING:
    from openlore.knowledge.config import Config


class HookEvent(NamedTuple):
    """The JSON object that an agent sent, and the agent that the hook's command line names."""

    fields: dict[str, Any]
    named_agent: str = ""

    def text(self, *names: str) -> str:
        """The first of these fields that holds text, or an empty string."""
        values = (self.fields.get(name) for name in names)
        return next((value for value in values if value and isinstance(value, str)), "")

    @property
    def agent(self) -> str:
        """The agent's name, as in `coding_agents`. Cursor also runs Claude Code's hooks."""
        if "conversation_id" in self.fields or "cursor_version" in self.fields:
            return "cursor"
        if self.text("hook_event_name") in ("BeforeAgent", "AfterTool"):
            return "gemini"
        return self.named_agent or "claude"

    @property
    def session(self) -> str:
        # Cursor sends `session_id` with some events only.
        return self.text("conversation_id", "session_id", "sessionId")

    @property
    def folders(self) -> list[str]:
        """Where to look for the project, best first. The agent may have changed folder."""
        roots = self.fields.get("workspace_roots")
        given = [self.text("cwd"), *(roots if isinstance(roots, list) else ())]
        known = [folder for folder in given if folder and isinstance(folder, str)] or [os.curdir]
        return [*known, *filter(None, [os.environ.get("CLAUDE_PROJECT_DIR")])]

    @property
    def is_duplicate(self) -> bool:
        """Whether Cursor is running Claude Code's copy of a hook that it also has itself."""
        if self.named_agent or self.agent != "cursor":
            return False
        files = (os.path.join(folder, ".cursor", "hooks.json") for folder in self.folders)
        return any("lore hook" in (read_text(file) or "") for file in files)

    @property
    def takes_context_at_prompt(self) -> bool:
        return self.agent not in ("cursor", "vscode")

    def config(self) -> "Config":
        from openlore.knowledge.config import config_at

        return config_at(*self.folders)

    def state_file(self, kind: str) -> str:
        """The path of a file in which hooks keep something for the length of this session."""
        name = re.sub(r"[^A-Za-z0-9-]", "_", self.session)[:100]
        if not name:
            # With no session id, at least keep projects apart.
            from zlib import crc32

            name = f"unnamed-{crc32(os.fsencode(os.path.abspath(self.folders[0]))):x}"
        return make_parent(user_path("STATE", "sessions", f"{name}.{kind}"))

    def context_output(self, context: str, *, at_prompt: bool) -> str:
        """What to print so that the agent adds `context` to the conversation."""
        if not context or (at_prompt and self.agent in ("claude", "codex")):
            return context
        if self.agent == "cursor":
            return json.dumps({"additional_context": context}) + "\n"
        name = (
            "PostToolUse" if self.agent != "gemini" else "BeforeAgent" if at_prompt else "AfterTool"
        )
        nested = {"hookEventName": name, "additionalContext": context}
        return json.dumps({"hookSpecificOutput": nested}) + "\n"
