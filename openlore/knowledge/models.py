"""Chooses the configured models, and calls those on Ollama or an OpenAI-compatible endpoint."""

import json
import math
import os
import re
import time
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from openlore.knowledge.config import Config
from openlore.knowledge.entries import one_line, shortened
from openlore.knowledge.errors import ModelError, ModelTimedOut
from openlore.knowledge.files import Json

OLLAMA_URL = "http://localhost:11434"

Vector = list[float]

#: What models that need it expect before a query and before a document, by part of their name.
_TASK_PREFIXES = {"nomic-embed-text": ("search_query: ", "search_document: ")}


class _BadRequest(ModelError):
    """The endpoint works, but rejects this request."""


class Endpoint(NamedTuple):
    """A model on an HTTP server. `provider` is `ollama` or `openai`."""

    provider: str
    model: str
    base_url: str
    api_key_env: str

    def post(self, path: str, body: Json, seconds: float) -> Any:
        """Send a request for this model, and return the JSON reply. A busy server is retried."""
        from openlore.base.http import RequestFailed, RequestTimedOut, request

        base = self.base_url.rstrip("/")
        if not base:
            raise ModelError("the openai provider needs a base URL, such as http://HOST/v1")
        if self.provider == "openai" and base.count("/") == 2:
            base += "/v1"
        headers = {}
        if self.api_key_env:
            if not (key := os.environ.get(self.api_key_env, "").strip()):
                raise ModelError(f"the variable {self.api_key_env} holds no API key")
            headers["Authorization"] = f"Bearer {key}"
        body = {"model": self.model, **body}
        try:
            response = request(
                base + path, body, headers=headers, seconds=seconds, retry_on=(429, 503)
            )
        except RequestTimedOut as error:
            raise ModelTimedOut(str(error)) from None
        except RequestFailed as error:
            raise ModelError(str(error)) from None
        reply, status = response.json(), response.status
        if status == 200:
            return reply
        said = reply.get("error", "") if isinstance(reply, dict) else ""
        said = shortened(
            one_line(str(said.get("message") if isinstance(said, dict) else said)), 200
        )
        if wait := response.retry_after:
            said += f"; it asks to wait {wait:.0f} s"
        # llama.cpp refuses input over its batch size with status 500.
        is_bad = status in (400, 413, 422) or (status == 500 and "too large" in said)
        kind = _BadRequest if is_bad else ModelError
        raise kind(f"{self.model} answered with status {status} {said}".strip())


class Embedder(Protocol):
    """Turns texts into unit vectors. Its methods raise `ModelError`."""

    @property
    def name(self) -> str:
        """Identifies the model. Only vectors with one name can be compared."""

    @property
    def chunk_size(self) -> int:
        """How many characters the model reads of a text, at the least."""

    def embed(
        self, texts: Sequence[str], seconds: float, *, is_query: bool = False
    ) -> list[Vector]:
        """A vector for each text."""

    def understands(self, text: str) -> bool:
        """Whether the model knows the language of `text`."""


class RemoteEmbedder(NamedTuple):
    """An embedding model on a server."""

    endpoint: Endpoint

    @property
    def name(self) -> str:
        suffix = "+prefixes" if any(self._prefixes) else ""
        return f"{self.endpoint.provider}:{self.endpoint.model}{suffix}"

    @property
    def chunk_size(self) -> int:
        return 1000

    def understands(self, text: str) -> bool:
        return True

    @property
    def _prefixes(self) -> tuple[str, str]:
        known = (
            pair for part, pair in _TASK_PREFIXES.items() if part in self.endpoint.model.lower()
        )
        return next(known, ("", ""))

    def embed(
        self, texts: Sequence[str], seconds: float, *, is_query: bool = False
    ) -> list[Vector]:
        """A vector for each text. One that is too long for the model is embedded in halves."""
        query, document = self._prefixes
        return self._embed(query if is_query else document, texts, seconds)

    def _embed(self, prefix: str, texts: Sequence[str], seconds: float) -> list[Vector]:
        deadline = time.monotonic() + seconds
        try:
            return self._request([prefix + text for text in texts], seconds)
        except _BadRequest as error:
            if not re.search("length|long|large|token", str(error)) or len("".join(texts)) < 64:
                raise
        if len(texts) > 1:
            return [self._embed(prefix, [text], deadline - time.monotonic())[0] for text in texts]
        middle = len(texts[0]) // 2
        halves = self._embed(
            prefix, [texts[0][:middle], texts[0][middle:]], deadline - time.monotonic()
        )
        return [_unit([a + b for a, b in zip(*halves, strict=False)])]

    def _request(self, texts: list[str], seconds: float) -> list[Vector]:
        try:
            if self.endpoint.provider == "ollama":
                body = {"input": texts, "truncate": False}
                rows = self.endpoint.post("/api/embed", body, seconds)["embeddings"]
            else:
                items = self.endpoint.post("/embeddings", {"input": texts}, seconds)["data"]
                rows = [x["embedding"] for x in sorted(items, key=lambda x: x.get("index", 0))]
            if len(rows) == len(texts) and len(set(map(len, rows))) == 1:
                return [_unit(row) for row in rows]
        except (TypeError, KeyError, AttributeError, OverflowError):
            pass
        raise ModelError(f"{self.endpoint.model} did not give one vector for each text")


def _unit(vector: Vector) -> Vector:
    length = math.hypot(*vector)
    if not 0 < length < math.inf:
        raise ModelError("the model gave a vector that has no direction")
    return [each / length for each in vector]


class Generator(NamedTuple):
    """A language model that answers in JSON."""

    endpoint: Endpoint
    context_tokens: int

    @property
    def prompt_room(self) -> int:
        """How many characters surely fit in the context, beside the instructions and the answer."""
        return max(self.context_tokens * 2 - 1500, 1000)

    def ask(self, prompt: str, schema: Json, max_tokens: int, seconds: float) -> Any:
        """The answer, parsed as JSON. Whether it keeps to `schema` is for the caller to check."""
        complete = self._ask_ollama if self.endpoint.provider == "ollama" else self._ask_openai
        try:
            text = complete(prompt, schema, max_tokens, seconds)
            text = text.rpartition("</think>")[2].strip().removeprefix("```json").strip("`")
            return json.loads(text)
        except (TypeError, LookupError, AttributeError, ValueError, RecursionError):
            raise ModelError(f"{self.endpoint.model} did not answer in JSON") from None

    def _ask_ollama(self, prompt: str, schema: Json, max_tokens: int, seconds: float) -> Any:
        body = {
            "prompt": prompt,
            "stream": False,
            "format": schema,
            # A model that thinks leaves `response` empty. gpt-oss cannot stop, only think less.
            "think": "low" if "gpt-oss" in self.endpoint.model else False,
            "options": {
                "num_ctx": self.context_tokens,
                "num_predict": max_tokens,
                "temperature": 0,
            },
        }
        return self.endpoint.post("/api/generate", body, seconds)["response"]

    def _ask_openai(self, prompt: str, schema: Json, max_tokens: int, seconds: float) -> Any:
        chat: Json = {"messages": [{"role": "user", "content": prompt}]}
        form = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        exact = {**chat, "response_format": form, "max_tokens": max_tokens, "temperature": 0}
        deadline = time.monotonic() + seconds
        try:
            reply = self.endpoint.post("/chat/completions", exact, seconds)
        except _BadRequest:
            # Compatible endpoints differ in which of these options they know.
            reply = self.endpoint.post("/chat/completions", chat, deadline - time.monotonic())
        return reply["choices"][0]["message"]["content"]


def embedder_for(config: Config) -> Embedder | None:
    """The configured embedding model. None if it is off, or is built in and not fetched yet."""
    search, llm = config.search, config.llm
    provider = search.embedding_provider
    url, key = search.embedding_base_url, search.embedding_api_key_env
    if provider == "none":
        return None
    if provider == "builtin":
        from openlore.knowledge.local_model import local_embedder

        return local_embedder()
    if provider == llm.provider and url in ("", llm.base_url):
        url, key = llm.base_url, key or llm.api_key_env
    return RemoteEmbedder(_endpoint(provider, search.embedding_model, url, key))


def generator_for(config: Config) -> Generator | None:
    """The configured language model, or None."""
    llm = config.llm
    if llm.provider == "none":
        return None
    endpoint = _endpoint(llm.provider, llm.model, llm.base_url, llm.api_key_env)
    return Generator(endpoint, llm.context_tokens)


def _endpoint(provider: str, model: str, url: str, key: str) -> Endpoint:
    return Endpoint(provider, model, url or (OLLAMA_URL if provider == "ollama" else ""), key)
