"""The licences of what is installed or bundled, read from package metadata."""

import json
import platform
import re
import sys
import sysconfig
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

import attrs
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from openlore.base.children import is_frozen

#: Written when an executable is built, since that carries no metadata.
BUNDLED_FILE = "notices.json"
SEE_TEXT, NOT_STATED = "See its text", "Not stated"

_PROJECT = "openlore"
_TOOLING_EXTRAS = {"test", "lint", "bundle"}
_LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice|copyright|authors", re.IGNORECASE)
_LINK_LABELS = ("homepage", "home", "source", "source code", "repository", "documentation")
_LONGEST_NAME = 80


@attrs.frozen
class Notice:
    name: str
    version: str
    licence: str
    url: str
    #: By the name of the file.
    texts: dict[str, str]


@cache
def all_notices() -> list[Notice]:
    """The notices of all the software that runs, ours first and the rest by name. It blocks."""
    if is_frozen():
        stored = json.loads(Path(sys.prefix, BUNDLED_FILE).read_bytes())
        found = [Notice(**values) for values in stored]
    else:
        found = [*map(notice_of, required_distributions(with_extras=True)), *other_notices()]
    return sorted(found, key=lambda each: (each.name != _PROJECT, each.name.lower()))


def required_distributions(
    with_extras: bool = False, without: Collection[str] = ()
) -> list[metadata.Distribution]:
    """OpenLore and all that it requires, except through `without`. Of extras, what is installed."""
    found: dict[str, metadata.Distribution] = {}
    seen, pending = set(), [(_PROJECT, "")]
    while pending:
        name, extra = wanted = pending.pop()
        if wanted in seen or name in without:
            continue
        seen.add(wanted)
        try:
            found[name] = distribution = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            continue
        if name == _PROJECT and with_extras:
            extras = set(distribution.metadata.get_all("Provides-Extra", [])) - _TOOLING_EXTRAS
            pending += [(name, each) for each in extras]
        for needed in map(Requirement, distribution.requires or ()):
            if needed.marker is None or needed.marker.evaluate({"extra": extra}):
                pending += [(canonicalize_name(needed.name), each) for each in ("", *needed.extras)]
    return list(found.values())


def notice_of(distribution: metadata.Distribution) -> Notice:
    fields = distribution.metadata.json
    texts = dict(_licence_files(distribution))
    stated = str(fields.get("license_expression") or fields.get("license") or "").strip()
    # Some packages put the whole text where its name belongs.
    if len(stated) > _LONGEST_NAME or "\n" in stated:
        texts, stated = texts or {"License": stated}, ""
    classifiers = [
        line.rpartition(" :: ")[2]
        for line in fields.get("classifier", ())
        if line.startswith("License ::")
    ]
    licence = stated or ", ".join(classifiers) or (SEE_TEXT if texts else NOT_STATED)
    url = _link([f"homepage, {fields.get('home_page', '')}", *fields.get("project_url", ())])
    return Notice(distribution.name, distribution.version, licence, url, texts)


def other_notices() -> list[Notice]:
    """The notices of what is no Python package: Python itself, and Mermaid if it was built in."""
    found = [_python_notice()]
    licence = Path(__file__).parents[1] / "web/reader/static/mermaid-LICENSE.md"
    if licence.is_file():
        texts = {"LICENSE": licence.read_text("utf-8")}
        found.append(Notice("Mermaid", "", "MIT", "https://mermaid.js.org", texts))
    return found


def _python_notice() -> Notice:
    places = (
        Path(folder, "LICENSE.txt") for folder in (sysconfig.get_path("stdlib"), sys.base_prefix)
    )
    texts = {path.name: path.read_text("utf-8", "replace") for path in places if path.is_file()}
    return Notice("Python", platform.python_version(), "PSF-2.0", "https://www.python.org/", texts)


def _licence_files(distribution: metadata.Distribution) -> Iterator[tuple[str, str]]:
    for file in distribution.files or ():
        in_metadata = file.parts[0].endswith(".dist-info")
        is_declared = in_metadata and file.parts[1] == "licenses"
        is_named_so = _LICENCE_FILE.match(file.name) and file.suffix not in (".py", ".pyc", ".pyi")
        if (is_declared or is_named_so) and (path := Path(str(file.locate()))).is_file():
            name = "/".join(file.parts[in_metadata + is_declared :])
            yield name, path.read_text("utf-8", "replace")


def _link(labelled: Iterable[str]) -> str:
    pairs = (line.partition(",") for line in labelled)
    urls = {label.lower(): url.strip() for label, _, url in pairs if url.strip().startswith("http")}
    return next((urls[label] for label in (*_LINK_LABELS, *urls) if label in urls), "")


def as_markdown(notices: Iterable[Notice]) -> str:
    parts = ["# Third-party notices", "OpenLore runs on the following software."]
    for notice in notices:
        parts += [f"## {notice.name} {notice.version}", f"Licence: {notice.licence}", notice.url]
        for name, text in notice.texts.items():
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            parts += [f"### {name}", f"{fence}\n{text.strip()}\n{fence}"]
    return "\n\n".join(filter(None, parts)) + "\n"
