"""Finding a release in the registry that the user's npm is set to."""

import json
import os
import re
from base64 import b64decode
from contextlib import suppress
from pathlib import Path

from attrs import frozen

from openlore.base.errors import NotFound, Refusal
from openlore.base.redaction import without_passwords
from openlore.base.text import to_text
from openlore.sources.job import FetchJob
from openlore.sources.packages.registry import Downloader, Release, strongest_hash
from openlore.sources.packages.spec import Package

_PUBLIC_REGISTRY = "https://registry.npmjs.org"
_ABBREVIATED = "application/vnd.npm.install-v1+json, application/json;q=0.8"


def download_from_npm(package: Package, job: FetchJob) -> tuple[Release, Path]:
    """The release and its checked archive."""
    config = _npm_config()
    scoped = config.get(f"{package.name.partition('/')[0]}:registry")
    registry = (scoped or config.get("registry") or _PUBLIC_REGISTRY).rstrip("/")
    downloader = Downloader(job, _Credentials(config), config.get("cafile"))
    page = downloader.get(f"{registry}/{package.name.replace('/', '%2f')}", _ABBREVIATED)
    try:
        document = json.loads(page.path.read_bytes()) if page else {}
        wanted = package.version or "latest"
        version = document.get("dist-tags", {}).get(wanted, wanted.removeprefix("v"))
        if version not in document.get("versions", {}):
            raise NotFound(f"there is no such release in {without_passwords(registry)}")
        dist = document["versions"][version]["dist"]
        hashes = {"sha1": dist.get("shasum", "")}
        for function, digest in re.findall(r"(\w+)-([\w+/=]+)", dist.get("integrity", "")):
            hashes[function] = b64decode(digest).hex()
        public_page = f"https://www.npmjs.com/package/{package.name}/v/{version}"
        page_url = public_page if registry == _PUBLIC_REGISTRY else None
        release = Release(version, str(dist["tarball"]), strongest_hash(hashes), page_url)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise Refusal(f"{without_passwords(registry)} did not answer as npm's registry") from None
    return release, downloader.archive(release)


def _npm_config() -> dict[str, str]:
    """npm's settings: the user's .npmrc, then the project's, then the variables."""
    variables = {
        name.lower().removeprefix("npm_config_"): value
        for name, value in os.environ.items()
        if name.lower().startswith("npm_config_")
    }
    config = {}
    for path in (os.path.expanduser(variables.get("userconfig", "~/.npmrc")), ".npmrc"):
        with suppress(FileNotFoundError):
            text = to_text(Path(path).read_bytes())
            for key, value in re.findall(r"(?m)^\s*([^#;=\s]+)[ \t]*=(.*)", text):
                config[key] = os.path.expandvars(value.strip().strip("\"'"))
    return config | variables


@frozen
class _Credentials:
    """The `//HOST/PATH/:_authToken` and `:_auth` settings, which go only below their address."""

    config: dict[str, str]

    def __call__(self, url: str) -> str | None:
        for key in sorted(self.config, key=len, reverse=True):
            prefix, _, setting = key.rpartition(":")
            scheme = {"_authToken": "Bearer", "_auth": "Basic"}.get(setting)
            if scheme and prefix and url.partition(":")[2].startswith(prefix.rstrip("/") + "/"):
                return f"{scheme} {self.config[key]}"
        return None
