"""Packages as an operator names them: `pypi:NAME==VERSION` and `npm:NAME@VERSION`."""

import re

from attrs import frozen

from openlore.base.errors import Refusal

PYPI, NPM = "pypi", "npm"
_VERSION = r"([0-9A-Za-z][0-9A-Za-z.!+_-]*)"
_FORMS = {
    PYPI: re.compile(rf"([A-Za-z0-9][\w.-]*)(?:\[[^]]*\])?\s*(?:(?:===?|@)\s*{_VERSION})?", re.A),
    NPM: re.compile(rf"((?:@[\w~-][\w.~-]*/)?[\w~-][\w.~-]*)(?:(?:@|==){_VERSION})?", re.A),
}


@frozen(order=True)
class Package:
    registry: str
    name: str
    #: Empty for the newest release.
    version: str = ""

    @property
    def location(self) -> str:
        """What the catalogue knows it by, whatever its version."""
        return f"{self.registry}:{self.name}"

    def __str__(self) -> str:
        separator = "==" if self.registry == PYPI else "@"
        return self.location + (separator + self.version if self.version else "")


def parse_package(text: str) -> Package:
    """Raises `Refusal`."""
    registry, _, rest = text.strip().partition(":")
    registry = registry.lower()
    if registry not in _FORMS or not (found := _FORMS[registry].fullmatch(rest.strip())):
        raise Refusal(
            f"{text[:200]!r} is not one release of a package: "
            "write pypi:NAME==VERSION or npm:NAME@VERSION"
        )
    name = canonical_name(found[1]) if registry == PYPI else found[1]
    return Package(registry, name, found[2] or "")


def canonical_name(name: str) -> str:
    """A Python package's name as indexes spell it (PEP 503)."""
    return re.sub(r"[-_.]+", "-", name).lower()
