"""Serve a folder, and print who connects: python serve.py FOLDER SSH_PORT HTTP_PORT"""

import sys

import openlore


def announce(caller: openlore.Caller) -> None:
    print(f"connected: {caller.name} from {caller.address} by {caller.door}", flush=True)


folder, port, http_port = sys.argv[1:]
openlore.Server(
    folder,
    port=int(port),
    http_port=int(http_port),
    allowed=["*.md", "*.txt"],
    on_connect=announce,
).run()
