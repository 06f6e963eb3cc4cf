"""At the end of a session, which leaves a hook no time: hand the transcript to another process."""

import os

from openlore.knowledge.files import Json
from openlore.knowledge.freshness import start_detached
from openlore.knowledge.hooks import config_of, text_of


def respond(event: Json) -> str:
    config = config_of(event)
    if config.capture.enabled and config.llm.provider != "none":
        if not (path := text_of(event, "transcript_path")):
            raise ValueError("the input has no transcript_path")
        session = f"--session={text_of(event, 'session_id')}"
        start_detached(["capture", session, os.path.abspath(os.path.expanduser(path))], config.root)
    return ""
