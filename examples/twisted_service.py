"""Run beside other Twisted services: python twisted_service.py FOLDER SSH_PORT HTTP_PORT"""

import sys
import time
from typing import Any

from twisted.application.internet import TimerService
from twisted.application.service import MultiService
from twisted.internet import task
from twisted.internet.defer import Deferred

import openlore


def main(reactor: Any, folder: str, port: str, http_port: str) -> Deferred[None]:
    status: dict[str, str] = {}
    server = openlore.Server(
        folder,
        port=int(port),
        http_port=int(http_port),
        sources={"/status": openlore.Files(status)},
    )

    def tick() -> None:
        status["clock.txt"] = f"{time.time():.0f}\n"

    services = MultiService()
    TimerService(1, tick).setServiceParent(services)
    server.service(reactor).setServiceParent(services)
    services.startService()
    reactor.addSystemEventTrigger("before", "shutdown", services.stopService)
    return Deferred()


task.react(main, sys.argv[1:])
