"""The daemon's side of search by meaning: the model's process, and the embedding of passages."""

from __future__ import annotations

import base64
import os
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from twisted.internet.defer import CancelledError, Deferred
from twisted.logger import Logger
from twisted.python.failure import Failure

from openlore.indexing import cache
from openlore.indexing.process import BackgroundProcess, Message, ProcessFailed
from openlore.search.requests import QueryEmbedding

log = Logger()

_EMBEDDER_NICENESS = 19
#: The model is loaded this long after the start, so that the first commands need not wait for it.
START_SECONDS = 1
#: A query that is not embedded in this time, or that has so many before it, is ranked by words.
QUERY_SECONDS, MOST_WAITING = 2, 256
#: After a failure, the pause before the next attempt doubles from the first to the second.
FIRST_RETRY, LAST_RETRY = 30, 3600

# What fetching a model needs of the daemon's environment.
_PASSED_ON = (
    "HF_",
    "HOME",
    "XDG_CACHE_HOME",
    "SSL_CERT_",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
)


class Meaning:
    """Keeps the model loaded, and has every passage of the ranked builds embedded.

    `builds` gives those builds. `model` is as `chosen_model` gives it, and is not `off`.
    """

    def __init__(
        self, reactor: Any, model: str, cache_folder: Path, builds: Callable[[], list[Path]]
    ) -> None:
        self._reactor = reactor
        self._name = model
        self._cache = cache_folder
        self._builds = builds
        self._query_process: BackgroundProcess | None = None
        self._passage_process: BackgroundProcess | None = None
        # The folder, id and size of the model, while it is loaded.
        self._model: Message | None = None
        self._waiting: deque[Deferred[QueryEmbedding | None]] = deque()
        self._embedded: list[Path] | None = None
        self._timer: Any = None
        self._retry_seconds = FIRST_RETRY
        #: Why the model could not be fetched or loaded, and why embedding has stopped.
        self.model_problem: str | None = None
        self.passage_problem: str | None = None

    @property
    def is_ready(self) -> bool:
        """Whether queries can be embedded, and all passages of the present builds are."""
        is_idle = self._passage_process is None and self.passage_problem is None
        return self._model is not None and is_idle and self._embedded == self._builds()

    @property
    def vectors_name(self) -> str | None:
        """The name of the directory of embeddings beside each build, once the model is loaded."""
        return cache.VECTORS_PREFIX + str(self._model["id"]) if self._model else None

    def start(self) -> None:
        self._later(START_SECONDS, self._load_model)

    def stop(self) -> None:
        self._model = None
        self._later(0, None)
        for process in filter(None, (self._query_process, self._passage_process)):
            process.finished.cancel()

    def builds_changed(self) -> None:
        """Embed what is new. Work on earlier builds is given up, and what it did is kept."""
        if self._model is None or (builds := self._builds()) == self._embedded:
            return
        if self._passage_process:
            self._passage_process.finished.cancel()
        self._embedded = builds
        if builds:
            order = {"builds": list(map(str, builds)), "cache": str(self._cache)}
            model = {"model": self._model["folder"], "size": self._model["size"]}
            self._passage_process = BackgroundProcess(
                self._reactor,
                "openlore.indexing.passage_embedder",
                {**order, **model, "vectors": self.vectors_name},
                niceness=_EMBEDDER_NICENESS,
            )
            self._passage_process.finished.addBoth(self._passages_ended)

    async def embed(self, query: str) -> QueryEmbedding | None:
        """None if the model is not loaded, is too busy, or does not know the query's language."""
        if not (self._model and self._query_process) or len(self._waiting) >= MOST_WAITING:
            return None
        self._waiting.append(answer := Deferred[QueryEmbedding | None]())
        self._query_process.send(query)
        return await answer.addTimeout(QUERY_SECONDS, self._reactor, lambda *_: None)

    def _load_model(self) -> None:
        passed = {k: v for k, v in os.environ.items() if k.upper().startswith(_PASSED_ON)}
        self._query_process = BackgroundProcess(
            self._reactor,
            "openlore.indexing.query_embedder",
            {"model": self._name},
            self._hear,
            {"HOME": os.path.expanduser("~"), **passed},
        )
        self._query_process.finished.addBoth(self._model_ended)

    def _hear(self, message: Message) -> None:
        if "folder" in message:
            self._model, self.model_problem, self._embedded = message, None, None
            self.builds_changed()
        elif not (answer := self._waiting.popleft()).called:
            vector = base64.b64decode(message["vector"] or "")
            answer.callback(QueryEmbedding(vector, message["known_words"]) if vector else None)

    def _model_ended(self, result: Message | Failure) -> None:
        self._query_process = self._model = None
        while self._waiting:
            if not (answer := self._waiting.popleft()).called:
                answer.callback(None)
        error = result.value if isinstance(result, Failure) else ProcessFailed(None, "it ended")
        if isinstance(error, ProcessFailed):
            log.warn("search ranks by words alone: {error}", error=error)
            self.model_problem = error.problem
            self._retry(self._load_model)

    def _passages_ended(self, result: Message | Failure) -> None:
        self._passage_process = None
        if not isinstance(result, Failure):
            self.passage_problem = None
        elif not result.check(CancelledError):
            log.error("cannot embed passages: {error}", error=result.value)
            self.passage_problem, self._embedded = getattr(result.value, "problem", None), None
            if self._model:
                self._retry(self.builds_changed)

    def _retry(self, work: Callable[[], None]) -> None:
        self._later(self._retry_seconds, work)
        self._retry_seconds = min(2 * self._retry_seconds, LAST_RETRY)

    def _later(self, seconds: float, work: Callable[[], None] | None) -> None:
        if self._timer is not None and self._timer.active():
            self._timer.cancel()
        self._timer = work and self._reactor.callLater(seconds, work)
