"""A project's direct dependencies, at the versions that its lock files pin."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import yaml
from attrs import frozen
from packaging.requirements import InvalidRequirement, Requirement

from openlore.base.errors import Refusal
from openlore.base.redaction import without_credentials
from openlore.base.text import to_text
from openlore.sources.packages.spec import NPM, PYPI, Package, canonical_name, parse_package

_ELSEWHERE = "it does not come from a registry"
_NPM_GROUPS = ("dependencies", "optionalDependencies", "devDependencies")


@frozen(order=True)
class Unpinned:
    """A direct dependency whose release cannot be told, and why."""

    name: str
    reason: str


Dependency = Package | Unpinned
Reader = Callable[[Path], Iterator[Dependency]]


def lock_files(path: Path) -> list[Path]:
    """`path` if it is a file; else the folder's lock file for Python, and that for JavaScript."""
    if path.is_file():
        return [path]
    found = []
    for names in (
        ("uv.lock", "poetry.lock", "requirements.txt"),
        ("pnpm-lock.yaml", "npm-shrinkwrap.json", "package-lock.json"),
    ):
        found += [path / name for name in names if (path / name).is_file()][:1]
    if not found:
        raise Refusal(
            f"{path} has no uv.lock, poetry.lock, requirements.txt, package-lock.json or "
            "pnpm-lock.yaml"
        )
    return found


def direct_dependencies(lock_file: Path) -> list[Dependency]:
    """Each once, with those for development. Raises `Refusal` for a file that cannot be read."""
    readers: dict[str, Reader] = {"uv.lock": _uv, "poetry.lock": _poetry}
    by_suffix: dict[str, Reader] = {".json": _npm, ".yaml": _pnpm}
    name = lock_file.name.lower()
    read = readers.get(name) or by_suffix.get(Path(name).suffix, _requirements)
    try:
        return list(dict.fromkeys(read(lock_file)))
    except FileNotFoundError as error:
        raise Refusal(f"{lock_file} needs {error.filename}, which is missing") from None
    except (ValueError, yaml.YAMLError) as error:
        raise Refusal(f"cannot read {lock_file}: {' '.join(str(error).split())}") from None
    except (KeyError, TypeError, AttributeError):
        raise Refusal(f"cannot read {lock_file}: it does not have a lock file's form") from None


def _text(path: Path) -> str:
    return "\n".join(to_text(path.read_bytes()).splitlines())


def _uv(path: Path) -> Iterator[Dependency]:
    lock = tomllib.loads(_text(path))
    packages = lock["package"]
    members = {"."} | set(lock.get("manifest", {}).get("members", ()))
    own = [
        each
        for each in packages
        if each["name"] in members or "." in map(each["source"].get, ("editable", "virtual"))
    ]
    for project in own:
        groups = {**project.get("optional-dependencies", {}), "": project.get("dependencies", ())}
        for group in (*groups.values(), *project.get("dev-dependencies", {}).values()):
            for wanted in group:
                for each in packages:
                    same = wanted.get("version") in (None, each.get("version"))
                    if each["name"] == wanted["name"] and same and each not in own:
                        yield _python(each, "registry" in each["source"])


def _poetry(path: Path) -> Iterator[Dependency]:
    project = tomllib.loads(_text(path.with_name("pyproject.toml")))
    standard, poetry = project.get("project", {}), project.get("tool", {}).get("poetry", {})
    groups = [
        standard.get("dependencies", ()),
        *standard.get("optional-dependencies", {}).values(),
        *project.get("dependency-groups", {}).values(),
        poetry.get("dependencies", ()),
        poetry.get("dev-dependencies", ()),
        *(group.get("dependencies", ()) for group in poetry.get("group", {}).values()),
    ]
    lines = (line for group in groups for line in group if isinstance(line, str))
    direct = {canonical_name(Requirement(line).name) for line in lines}
    for each in tomllib.loads(_text(path))["package"]:
        if canonical_name(each["name"]) in direct:
            yield _python(each, each.get("source", {}).get("type", "legacy") == "legacy")


def _python(entry: dict[str, Any], is_from_registry: bool) -> Dependency:
    if not is_from_registry:
        return Unpinned(entry["name"], _ELSEWHERE)
    return parse_package(f"{PYPI}:{entry['name']}=={entry['version']}")


def _requirements(path: Path, parents: tuple[Path, ...] = ()) -> Iterator[Dependency]:
    """In a file that pip-compile or uv wrote, `# via` tells the direct ones from the others."""
    text = re.sub(r"\\\n", " ", _text(path))
    for block in re.findall(r"(?m)^[ \t]*[^#\s].*(?:\n[ \t]+#.*)*", text):
        line = re.sub(r"\s(#|--hash).*", "", block.splitlines()[0]).strip()
        via = re.search(r"(?s)# via\b(.*)", block)
        if via and not re.search(r"-r\s|\.(?:toml|cfg|py|in)\b", via[1]):
            continue
        if included := re.fullmatch(r"(?:-r|--requirement)[= ]*(.+)", line):
            if (other := (path.parent / included[1]).resolve()) not in parents:
                yield from _requirements(other, (*parents, other))
        elif not line.startswith("-") or line.startswith(("-e", "--editable")):
            yield _requirement(line)


def _requirement(line: str) -> Dependency:
    try:
        requirement = Requirement(line)
    except InvalidRequirement:
        return Unpinned(without_credentials(line), _ELSEWHERE)
    pins = [each.version for each in requirement.specifier if each.operator in ("==", "===")]
    if requirement.url or not pins or "*" in pins[0]:
        return Unpinned(requirement.name, _ELSEWHERE if requirement.url else "it is not pinned")
    return parse_package(f"{PYPI}:{requirement.name}=={pins[0]}")


def _npm(path: Path) -> Iterator[Dependency]:
    lock = json.loads(_text(path))
    if "packages" not in lock:
        manifest = json.loads(_text(path.with_name("package.json")))
        for name in (name for group in _NPM_GROUPS for name in manifest.get(group, ())):
            yield _javascript(name, lock["dependencies"].get(name, {}).get("version", ""))
        return
    packages = lock["packages"]
    for folder in (folder for folder in packages if "node_modules/" not in folder):
        for name in (name for group in _NPM_GROUPS for name in packages[folder].get(group, ())):
            nearest = packages.get(f"{folder}/node_modules/{name}")
            entry = nearest or packages.get(f"node_modules/{name}", {})
            is_from_registry = entry.get("resolved", "http").startswith("http")
            if not entry.get("link"):
                version = entry.get("version", "") if is_from_registry else ""
                yield _javascript(entry.get("name", name), version)


def _pnpm(path: Path) -> Iterator[Dependency]:
    # Every scalar stays a string, so that the version 1.10 is not the number 1.1.
    lock = list(yaml.load_all(_text(path), yaml.CBaseLoader))[-1]
    for project in lock.get("importers", {".": lock}).values():
        for group in _NPM_GROUPS:
            for name, entry in project.get(group, {}).items():
                version = entry if isinstance(entry, str) else entry["version"]
                if not version.startswith("link:"):
                    # What follows the version names the peers that it was resolved with.
                    yield _javascript(name, re.sub(r"\(.*|(?<=\d)_.*", "", version))


def _javascript(name: str, version: str) -> Dependency:
    """`version` may also be an alias, as in `npm:other@1.0.0`."""
    if alias := re.fullmatch(r"(?:npm:|/)?(@?[^@:]+)@(\d.*)", version):
        name, version = alias.groups()
    if not re.fullmatch(r"\d[\w.+-]*", version):
        return Unpinned(name, _ELSEWHERE)
    return parse_package(f"{NPM}:{name}@{version}")
