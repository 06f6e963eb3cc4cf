"""Embeddings and generation, from Ollama or an OpenAI-compatible endpoint."""

import json
import math
import os
import re
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from openlore.knowledge.config import Config
from openlore.knowledge.entries import one_line, shortened
from openlore.knowledge.errors import ModelError
from openlore.knowledge.files import Json

OLLAMA_URL = "http://localhost:11434"

Vector = list[float]


class _Refused(ModelError):
    """The endpoint is there, and objects to this request."""


class Endpoint(NamedTuple):
    provider: str
    model: str
    base_url: str
    api_key_env: str

    def post(self, ollama: tuple[str, Json], openai: tuple[str, Json], seconds: float) -> Any:
        """Takes the path and the body for either kind of endpoint."""
        from openlore.base.http import RequestFailed, request

        path, body = ollama if self.provider == "ollama" else openai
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
        try:
            answer = request(
                base + path, {"model": self.model, **body}, headers=headers, seconds=seconds
            )
        except RequestFailed as error:
            raise ModelError(str(error)) from None
        reply = answer.json()
        if answer.status == 200:
            return reply
        said = reply.get("error", "") if isinstance(reply, dict) else ""
        said = shortened(
            one_line(str(said.get("message") if isinstance(said, dict) else said)), 200
        )
        kind = _Refused if answer.status in (400, 413, 422) else ModelError
        raise kind(f"{self.model} answered with status {answer.status} {said}".strip())


class Embedder(NamedTuple):
    endpoint: Endpoint

    @property
    def name(self) -> str:
        """Vectors can be compared only if this is the same."""
        return f"{self.endpoint.provider}:{self.endpoint.model}"

    def embed(self, texts: Sequence[str], seconds: float) -> list[Vector]:
        """Unit vectors. A text that is too long for the model is embedded in halves, not cut."""
        deadline = time.monotonic() + seconds
        try:
            return self._request(texts, seconds)
        except _Refused as refusal:
            if not re.search("length|long|large|token", str(refusal)) or len("".join(texts)) < 64:
                raise
        if len(texts) > 1:
            return [self.embed([text], deadline - time.monotonic())[0] for text in texts]
        middle = len(texts[0]) // 2
        halves = self.embed([texts[0][:middle], texts[0][middle:]], deadline - time.monotonic())
        return [_unit([a + b for a, b in zip(*halves, strict=False)])]

    def _request(self, texts: Sequence[str], seconds: float) -> list[Vector]:
        answer = self.endpoint.post(
            ("/api/embed", {"input": list(texts), "truncate": False}),
            ("/embeddings", {"input": list(texts)}),
            seconds,
        )
        try:
            if self.endpoint.provider == "ollama":
                rows = answer["embeddings"]
            else:
                items = sorted(answer["data"], key=lambda item: item.get("index", 0))
                rows = [item["embedding"] for item in items]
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
    endpoint: Endpoint
    context_tokens: int

    @property
    def prompt_room(self) -> int:
        """Characters that surely fit, beside the instructions and the answer."""
        return max(self.context_tokens * 2 - 1500, 1000)

    def ask(self, prompt: str, schema: Json, max_tokens: int, seconds: float) -> Any:
        """The answer, parsed as JSON. Whether it keeps to `schema` is for the caller to check."""
        options = {"num_ctx": self.context_tokens, "num_predict": max_tokens, "temperature": 0}
        generate = {"prompt": prompt, "stream": False, "format": schema, "options": options}
        form = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        chat: Json = {"messages": [{"role": "user", "content": prompt}]}
        exact = {**chat, "response_format": form, "max_tokens": max_tokens, "temperature": 0}
        deadline = time.monotonic() + seconds
        try:
            answer = self.endpoint.post(
                ("/api/generate", generate), ("/chat/completions", exact), seconds
            )
        except _Refused:
            if self.endpoint.provider == "ollama":
                raise
            # Compatible endpoints differ in which of these options they know.
            left = deadline - time.monotonic()
            answer = self.endpoint.post(("", {}), ("/chat/completions", chat), left)
        try:
            is_ollama = self.endpoint.provider == "ollama"
            text = answer["response"] if is_ollama else answer["choices"][0]["message"]["content"]
            text = text.rpartition("</think>")[2].strip().removeprefix("```json").strip("`")
            return json.loads(text)
        except (TypeError, LookupError, AttributeError, ValueError, RecursionError):
            raise ModelError(f"{self.endpoint.model} did not answer in JSON") from None


def embedder_for(config: Config) -> Embedder | None:
    search, llm = config.search, config.llm
    provider, url, key = (
        search.embedding_provider,
        search.embedding_base_url,
        search.embedding_api_key_env,
    )
    if provider == "none":
        return None
    if provider == llm.provider and url in ("", llm.base_url):
        url, key = llm.base_url, key or llm.api_key_env
    return Embedder(_endpoint(provider, search.embedding_model, url, key))


def generator_for(config: Config) -> Generator | None:
    llm = config.llm
    if llm.provider == "none":
        return None
    endpoint = _endpoint(llm.provider, llm.model, llm.base_url, llm.api_key_env)
    return Generator(endpoint, llm.context_tokens)


def _endpoint(provider: str, model: str, url: str, key: str) -> Endpoint:
    return Endpoint(provider, model, url or (OLLAMA_URL if provider == "ollama" else ""), key)
