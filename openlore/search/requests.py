"""What a command asks the daemon about the indexes."""

from __future__ import annotations

import hashlib
import json
from functools import lru_cache
from typing import Literal

from attrs import field, frozen, validators

from openlore.base.config.file_rules import FileRules
from openlore.base.messages import Request

#: In characters. The rest of a longer query is not used.
LONGEST_QUERY = 2000
#: A key of `ServerInfo.extra`: true if `EmbedQuery` would always be in vain.
NO_MODEL = "no_model"

State = Literal["building", "ready", "off"]


@frozen
class IndexStatus:
    """One index of a whole folder. It is wider than a view: never show what is not in the view."""

    #: The present build, or None until the first is made. A new build has a new name.
    directory: str | None
    #: Files and directories, relative to the folder's root, that may differ from the build.
    changed: list[str] = field(factory=list)
    #: False if `changed` may be incomplete, or the source's rules are not those of the build.
    watched: bool = False
    #: The directory of the embeddings of the build's segments, if meaning is on.
    vectors: str | None = None


@frozen
class GetIndexStatus(Request[IndexStatus | None]):
    """The status of one index of the folder `root`, or None if none is there or on its way."""

    kind: str
    root: str
    #: The `rules_digest` of the caller's source.
    rules: str


@frozen
class Readiness:
    """How far all the indexes are. The causes are fit for any caller: they name no path."""

    index: State = "off"
    meaning: State = "off"
    #: Why building has stopped, if it has.
    index_problem: str | None = None
    #: Why meaning is off or has stopped.
    meaning_problem: str | None = None


@frozen
class GetReadiness(Request[Readiness]):
    """How far all the indexes are."""


@frozen
class QueryEmbedding:
    """What the model makes of a query."""

    #: A unit vector, as float32 values.
    vector: bytes
    #: The query's words that the model knows whole, in lower case. They are not misspelt.
    known_words: list[str]


@frozen
class EmbedQuery(Request[QueryEmbedding | None]):
    """The embedding of a query, or None if no model can give one soon."""

    text: str = field(validator=validators.max_len(LONGEST_QUERY))


@lru_cache(maxsize=64)
def rules_digest(rules: FileRules) -> str:
    """A short text that is equal for equal rules, in any process."""
    return hashlib.sha256(json.dumps(rules.to_json()).encode()).hexdigest()[:32]
