"""`openlore serve`: the server in the foreground, with its log as JSON lines on stderr."""

import gc
import json
import sys
from datetime import UTC, datetime
from typing import Any

from openlore.base.children import start_zygote_early
from openlore.base.config.flags import ServeCommand
from openlore.base.config.settings import Settings


def _serve(settings: Settings) -> None:
    # Start-up makes many objects and no garbage: collecting meanwhile would only delay it.
    gc.disable()
    start_zygote_early()
    # Imported late, so that --help and a wrong flag are answered at once.
    from twisted.internet import reactor as default_reactor
    from twisted.logger import globalLogBeginner

    from openlore.tap import makeService

    reactor: Any = default_reactor
    server = makeService({"settings": settings})
    gc.freeze()
    gc.enable()
    observers: Any = [_log]
    globalLogBeginner.beginLoggingTo(observers, redirectStandardIO=False)
    server.privilegedStartService()
    server.startService()
    reactor.addSystemEventTrigger("before", "shutdown", server.stopService)
    reactor.run()


def _log(event: dict[str, Any]) -> None:
    from twisted.logger import LogLevel, eventAsText

    level = event.get("log_level", LogLevel.info)
    source = event.get("log_namespace", "")
    is_ours = source.startswith("openlore")
    if level < (LogLevel.info if is_ours else LogLevel.warn):
        return
    entry = {
        "time": datetime.fromtimestamp(event["log_time"], UTC).isoformat(timespec="milliseconds"),
        "level": level.name,
        "source": source,
        "message": eventAsText(event, includeTimestamp=False, includeSystem=False),
    }
    print(json.dumps(entry), file=sys.stderr, flush=True)


def _serving_url(url: str, settings: Settings) -> Settings:
    from openlore.sources.quick_look import serving_url

    return serving_url(url, settings)


command = ServeCommand("serve", _serve, _serving_url)
