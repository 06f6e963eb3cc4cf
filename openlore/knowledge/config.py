"""The user's config.json and the project's, read into one value."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.files import Json, parse_json, read_json, user_path
from openlore.knowledge.levels import INDIVIDUAL, Level, read_hierarchy

INLINE = "LORE_CONFIG_INLINE"


class StoreSettings(NamedTuple):
    type: str = "sqlite"
    path: str = ""


class GitSettings(NamedTuple):
    provider: str = "github"
    base_url: str = ""
    token_env: str = ""


class LlmSettings(NamedTuple):
    provider: str = "none"
    model: str = "phi4-mini"
    base_url: str = ""
    api_key_env: str = ""
    context_tokens: int = 8192
    timeout_seconds: float = 30.0


class SearchSettings(NamedTuple):
    embedding_provider: str = "none"
    embedding_model: str = "nomic-embed-text"
    embedding_base_url: str = ""
    embedding_api_key_env: str = ""
    embedding_timeout_seconds: float = 15.0
    dedup_threshold: float = 0.2
    min_similarity: float = 0.3


class SyncSettings(NamedTuple):
    auto_sync: bool = True
    on_session_start: bool = True
    staleness_threshold_minutes: float = 60.0


class CaptureSettings(NamedTuple):
    enabled: bool = True
    max_entries_per_session: int = 5
    min_novelty_score: float = 0.3
    auto_store_individual: bool = True
    auto_pr_shared: bool = False


class Config(NamedTuple):
    #: The project's folder. Outside any project there is the individual level alone.
    root: str | None
    #: Lowest first, from the individual level on.
    levels: tuple[Level, ...]
    projects: tuple[str, ...]
    warnings: tuple[str, ...]
    store: StoreSettings
    git: GitSettings
    llm: LlmSettings
    search: SearchSettings
    sync: SyncSettings
    capture: CaptureSettings

    @property
    def shared_levels(self) -> tuple[Level, ...]:
        return self.levels[1:]

    @property
    def database(self) -> str:
        return os.path.join(
            user_path("DATA"), os.path.expanduser(self.store.path or "knowledge.db")
        )


class Layer(NamedTuple):
    origin: str
    document: Json
    is_project: bool = False


SECTIONS: dict[str, Any] = {
    "store": StoreSettings,
    "git": GitSettings,
    "llm": LlmSettings,
    "search": SearchSettings,
    "sync": SyncSettings,
    "capture": CaptureSettings,
}
KEYS = (
    "projects",
    "hierarchy",
    *(f"{name}.{field}" for name, kind in SECTIONS.items() for field in kind._fields),
)
_CHOICES = {
    "store.type": ("sqlite",),
    "git.provider": ("github", "gitea", "none"),
    "llm.provider": ("none", "ollama", "openai"),
    "search.embedding_provider": ("none", "ollama", "openai"),
}
# A project's file arrives with a clone. It must not choose where tokens and transcripts go.
_PERSONAL = ("projects", "store.", "git.", "llm.", "search.embedding_", "capture.auto_pr_shared")


def global_file() -> str:
    return user_path("CONFIG", "config.json")


def project_file(root: str) -> str:
    return os.path.join(root, ".lore", "config.json")


def find_project(folder: str) -> str | None:
    """The nearest folder, from this one up, that has a config."""
    folder = os.path.realpath(folder)
    while not os.path.lexists(project_file(folder)):
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return folder


def load_config(root: str | None) -> Config:
    layers = [Layer(global_file(), read_json(global_file()))]
    if root is not None:
        layers.append(Layer(project_file(root), read_json(project_file(root)), is_project=True))
    if inline := os.environ.get(INLINE, "").strip():
        layers.append(Layer(INLINE, parse_json(inline, INLINE)))
    return merge(layers, root)


def merge(layers: Sequence[Layer], root: str | None) -> Config:
    """A later layer wins, key by key."""
    values: Json = {}
    warnings = []
    for layer in layers:
        try:
            for key, value in _settings_in(layer.document):
                if reason := why_unused(key, layer.is_project):
                    warnings.append(f"{layer.origin}: lore.{key} is ignored: {reason}")
                elif value not in (None, ""):
                    values[key] = _checked(key, value, root or os.path.dirname(global_file()))
        except ValueError as error:
            raise KnowledgeError(f"{layer.origin}: {error}") from None
    sections: Json = {name: {} for name in SECTIONS}
    for key, value in values.items():
        name, _, field = key.partition(".")
        if field:
            sections[name][field] = value
    return Config(
        root,
        (INDIVIDUAL, *values.get("hierarchy", ())),
        values.get("projects", ()),
        tuple(warnings),
        **{name: kind(**sections[name]) for name, kind in SECTIONS.items()},
    )


def why_unused(key: str, in_project: bool) -> str | None:
    if key not in KEYS:
        from difflib import get_close_matches

        nearest = get_close_matches(key, KEYS, n=1)
        return "there is no such key" + (f"; did you mean lore.{nearest[0]}?" if nearest else "")
    if in_project and key.startswith(_PERSONAL):
        return "it is read from the global file only (config set --global)"
    return None


def _settings_in(document: Json) -> Iterator[tuple[str, Any]]:
    inner = document.get("lore") if document else {}
    if not isinstance(inner, dict):
        raise ValueError('expected everything inside {"lore": {...}}')
    for name, value in inner.items():
        if name not in SECTIONS:
            yield name, value
        elif isinstance(value, dict):
            yield from ((f"{name}.{field}", each) for field, each in value.items())
        elif value is not None:
            raise ValueError(f"lore.{name}: expected an object")


def _checked(key: str, value: Any, root: str) -> Any:
    if key == "hierarchy":
        return read_hierarchy(value, root)
    if expected := _expectation_missed(key, value):
        raise ValueError(f"lore.{key}: expected {expected}, not {value!r}")
    return tuple(value) if key == "projects" else value


def _expectation_missed(key: str, value: Any) -> str | None:
    def unless(met: object, expected: str) -> str | None:
        return None if met else expected

    if key == "projects":
        paths = isinstance(value, list) and all(isinstance(path, str) for path in value)
        return unless(paths, "a list of paths")
    if key in _CHOICES:
        return unless(value in _CHOICES[key], " or ".join(_CHOICES[key]))
    section, _, field = key.partition(".")
    kind = type(SECTIONS[section]._field_defaults[field])
    if kind is bool:
        return unless(isinstance(value, bool), "true or false")
    if kind is int:
        return unless(type(value) is int and value >= 0, "a whole number, 0 or more")
    if kind is float:
        return unless(type(value) in (int, float) and 0 <= value < 1e9, "a number, 0 or more")
    if key.endswith("base_url"):
        return unless(re.fullmatch(r"https?://[^/\s]+\S*", str(value)), "an http(s) URL")
    return unless(isinstance(value, str), "a string")
