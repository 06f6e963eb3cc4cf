"""The HTTP client that sites and package registries are fetched with."""

import ssl
from collections.abc import Mapping
from urllib.parse import urlsplit

import httpx2

from openlore.base.config.hosts import is_loopback
from openlore.base.redaction import without_passwords
from openlore.base.text import printable
from openlore.base.version import VERSION

REQUEST_ERRORS = (httpx2.HTTPError, httpx2.InvalidURL)
_STALL_SECONDS = 30


def new_client(
    url: str, *, headers: Mapping[str, str] | None = None, ca_file: str | None = None
) -> httpx2.Client:
    """A client for requests to `url` that follows no redirect unless it is asked to.

    It uses the proxies of the environment, except for loopback.
    """
    return httpx2.Client(
        headers={"User-Agent": f"openlore/{VERSION}", **(headers or {})},
        timeout=_STALL_SECONDS,
        verify=ssl.create_default_context(cafile=ca_file) if ca_file else True,
        trust_env=not is_loopback(urlsplit(url).hostname or ""),
    )


def describe_failure(error: Exception) -> str:
    """Why a request got no reply, in a few words and with no password."""
    if isinstance(error, httpx2.TimeoutException):
        return f"no answer for {_STALL_SECONDS} s"
    return printable(without_passwords(str(error) or type(error).__name__))
