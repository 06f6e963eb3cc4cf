"""The hook at the end of a session. It has no time, so another process reads the transcript."""

import os

from openlore.knowledge.freshness import start_detached
from openlore.knowledge.hooks.events import HookEvent


def respond(event: HookEvent) -> str:
    config = event.config()
    if config.capture.enabled and config.llm.provider != "none":
        if not (path := event.text("transcript_path")):
            raise ValueError("the input has no transcript_path")
        transcript = os.path.abspath(os.path.expanduser(path))
        start_detached(["capture", f"--session={event.session}", transcript], config)
    return ""
