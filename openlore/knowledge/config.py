"""Reads the user's config.json and the project's into one `Config`."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from openlore.knowledge.entries import ALL_PROJECTS
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.files import Json, parse_json, read_json, user_path
from openlore.knowledge.levels import INDIVIDUAL, Level, nearest_name, read_hierarchy
from openlore.knowledge.owners import find_upwards, owner_of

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
    embedding_provider: str = "builtin"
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
    """The settings in force in one folder."""

    #: The folder that holds `.lore/config.json`. Without one there is the individual level alone.
    root: str | None
    #: The `Entry.owner` of the individual entries that are stored here.
    owner: str
    #: What the `projects` field of a shared entry calls this project.
    name: str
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
    """One source of settings. `origin` names it in messages."""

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
    "name",
    "projects",
    "hierarchy",
    *(f"{name}.{field}" for name, kind in SECTIONS.items() for field in kind._fields),
)
_CHOICES = {
    "store.type": ("sqlite",),
    "git.provider": ("github", "gitea", "none"),
    "llm.provider": ("none", "ollama", "openai"),
    "search.embedding_provider": ("builtin", "none", "ollama", "openai"),
}
# A project's file arrives with a clone. It must not choose where tokens and transcripts go.
_PERSONAL = ("projects", "store.", "git.", "llm.", "search.embedding_", "capture.auto_pr_shared")


def global_file() -> str:
    return user_path("CONFIG", "config.json")


def project_file(root: str) -> str:
    return os.path.join(root, ".lore", "config.json")


def find_project(folder: str) -> str | None:
    """The nearest folder, from this one up, that has a `.lore/config.json`."""
    return find_upwards(folder, project_file(""))


def config_at(*folders: str | None) -> Config:
    """The settings for work in the first of `folders` that lies in a project.

    A git repository that never ran `lore init` has no shared levels, but owns its entries too.
    """
    given = [folder for folder in folders if folder]
    root = next(filter(None, map(find_project, given)), None)
    repositories = (find_upwards(folder, ".git") for folder in given)
    return load_config(root, root or next(filter(None, repositories), None))


def load_config(root: str | None, folder: str | None = None) -> Config:
    """The settings of the project at `root`. `folder` owns the entries if there is no `root`."""
    layers = [Layer(global_file(), read_json(global_file()))]
    if root is not None:
        layers.append(Layer(project_file(root), read_json(project_file(root)), is_project=True))
    if inline := os.environ.get(INLINE, "").strip():
        layers.append(Layer(INLINE, parse_json(inline, INLINE)))
    return merge(layers, root, folder)


def merge(layers: Sequence[Layer], root: str | None, folder: str | None = None) -> Config:
    """Check and combine layers. A later one wins, key by key."""
    values: Json = {}
    warnings = []
    for layer in layers:
        try:
            for key, value in _settings_in(layer.document):
                if reason := why_unused(key, layer.is_project):
                    # The setting that was meant would not hold. Other keys may be a newer Lore's.
                    if key not in KEYS and nearest_name(key, KEYS, 0.9):
                        raise ValueError(f"lore.{key}: {reason}")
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
    folder = root or folder
    owner = owner_of(folder) if folder else ALL_PROJECTS
    return Config(
        root,
        owner,
        values.get("name", os.path.basename(owner).removesuffix(".git")).strip(),
        (INDIVIDUAL, *values.get("hierarchy", ())),
        values.get("projects", ()),
        tuple(warnings),
        **{name: kind(**sections[name]) for name, kind in SECTIONS.items()},
    )


def why_unused(key: str, in_project: bool) -> str | None:
    """Why a key has no effect in the project's file or in the user's, or None if it has one."""
    if key not in KEYS:
        nearest = nearest_name(key, KEYS, 0.6)
        return "there is no such key" + (f"; did you mean lore.{nearest}?" if nearest else "")
    if in_project and key.startswith(_PERSONAL):
        return "it is read from the global file only (config set --global)"
    if key == "name" and not in_project:
        return "it is read from a project's file only"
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
    if key == "name":
        return unless(isinstance(value, str) and value.isprintable() and "," not in value, "a name")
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
