"""Opens and looks up pull requests on GitHub and Gitea, whose APIs for this are alike."""

import os
import re
import subprocess
import time
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from attrs import field, frozen

from openlore.base.http import RequestFailed, Response, request
from openlore.knowledge.config import GitSettings
from openlore.knowledge.entries import iso_time, one_line, shortened
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.levels import Level

SECONDS = 30

_GITHUB_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_ADVICE = {
    401: "the token is wrong or has expired",
    403: "the token needs the right to write pull requests",
    404: "the repository does not exist, or the token cannot see it",
}


@frozen
class PullRequest:
    number: int
    url: str
    #: `open`, `merged` or `closed`.
    state: str


@frozen
class Forge:
    """One repository on a forge."""

    kind: str
    site: str
    api: str
    owner: str
    repository: str
    #: Where to look for the token, in order.
    variables: tuple[str, ...] = field(repr=False)

    def file_url(self, commit: str, path: str) -> str:
        view = "blob" if self.kind == "GitHub" else "src/commit"
        return f"{self.site}/{self.owner}/{self.repository}/{view}/{commit}/{quote(path)}"

    def open_pull_request(self, head: str, base: str, title: str, body: str) -> PullRequest:
        """Open a pull request, or return the one that is already open for the branch `head`."""
        answer = self._call("", {"title": title, "body": body, "head": head, "base": base})
        if answer.status in (409, 422) and "already exists" in _explain(answer):
            return self._find(head, base)
        return self._read(self._accepted(answer, 201))

    def pull_request(self, number: int) -> PullRequest:
        return self._read(self._accepted(self._call(f"/{number}"), 200))

    def _find(self, head: str, base: str) -> PullRequest:
        if self.kind == "Gitea":
            path = f"/{quote(base, safe='')}/{quote(head)}"
            return self._read(self._accepted(self._call(path), 200))
        query = urlencode({"head": f"{self.owner}:{head}", "base": base, "state": "open"})
        found = self._accepted(self._call(f"?{query}"), 200)
        return self._read(found[0] if isinstance(found, list) and found else None)

    def _call(self, path: str, body: object = None) -> Response:
        headers = {"Authorization": f"Bearer {self.token()}"}
        headers |= _GITHUB_HEADERS if self.kind == "GitHub" else {}
        repository = f"{quote(self.owner)}/{quote(self.repository)}"
        url = f"{self.api}/repos/{repository}/pulls{path}"
        try:
            return request(url, body, headers=headers, seconds=SECONDS)
        except RequestFailed as error:
            raise KnowledgeError(str(error)) from None

    def _accepted(self, answer: Response, status: int) -> Any:
        if answer.status != status:
            raise KnowledgeError(f"{self.kind} answered {answer.status}: {_explain(answer)}")
        return answer.json()

    def _read(self, body: object) -> PullRequest:
        match body:
            case {"number": int(number), "html_url": str(url), "state": str(state), **rest}:
                if url.startswith(("https://", "http://")):
                    merged = rest.get("merged") or rest.get("merged_at")
                    return PullRequest(number, url, "merged" if merged else state)
        raise KnowledgeError(f"the answer from {self.api} does not describe a pull request")

    def token(self) -> str:
        """The user's token for this forge. Raises an error that says how to set one."""
        for name in self.variables:
            if token := os.environ.get(name, "").strip():
                return token
        if self.kind == "GitHub" and (token := _token_from_gh(urlsplit(self.site).netloc)):
            return token
        advice = ", or run `gh auth login`" if self.kind == "GitHub" else ""
        raise KnowledgeError(f"there is no {self.kind} token: set {self.variables[0]}{advice}")


def forge_of(level: Level, settings: GitSettings) -> Forge | None:
    """The forge that hosts a level, or None.

    Only github.com and the user's `base_url` count, so that a project's config cannot
    have a token sent elsewhere.
    """
    url = level.url if "://" in level.url else re.sub(r"^([^/:]+):/?", r"ssh://\1/", level.url)
    remote, own = urlsplit(url), urlsplit(settings.base_url)
    path = remote.path.strip("/").removesuffix(".git").split("/")
    if settings.provider == "none" or not remote.hostname or len(path) < 2:
        return None
    owner, name = path[-2:]
    named = (settings.token_env,) if settings.token_env else ()
    if remote.hostname in ("github.com", "ssh.github.com"):
        is_meant = settings.provider == "github" and own.hostname in (None, "github.com")
        variables = (*(named if is_meant else ()), "GH_TOKEN", "GITHUB_TOKEN")
        return Forge(
            "GitHub", "https://github.com", "https://api.github.com", owner, name, variables
        )
    if remote.hostname != own.hostname:
        return None
    if settings.provider == "github" and remote.hostname.endswith(".ghe.com"):
        site, api = f"https://{remote.hostname}", f"https://api.{remote.hostname}"
        return Forge("GitHub", site, api, owner, name, (*named, "GH_TOKEN", "GITHUB_TOKEN"))
    site = settings.base_url.rstrip("/")
    if settings.provider == "gitea":
        return Forge("Gitea", site, f"{site}/api/v1", owner, name, named or ("GITEA_TOKEN",))
    return Forge("GitHub", site, f"{site}/api/v3", owner, name, named or ("GH_ENTERPRISE_TOKEN",))


def _token_from_gh(host: str) -> str:
    command = ["gh", "auth", "token", "--hostname", host]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout.strip()


def _explain(answer: Response) -> str:
    body = reply if isinstance(reply := answer.json(), dict) else {}
    parts = [str(body.get("message") or "no reason given")]
    for error in body["errors"] if isinstance(body.get("errors"), list) else ():
        if isinstance(error, dict):
            error = error.get("message") or f"{error.get('field')}: {error.get('code')}"
        parts.append(str(error))
    said = shortened(one_line("; ".join(parts)), 400)
    advice = _rate_limit(answer, said) or _ADVICE.get(answer.status)
    return f"{said} ({advice})" if advice else said


def _rate_limit(answer: Response, said: str) -> str | None:
    if answer.status not in (403, 429):
        return None
    wait, reset = (answer.headers.get(name, "") for name in ("retry-after", "x-ratelimit-reset"))
    if wait.isdigit():
        until = time.time() + int(wait)
    elif answer.headers.get("x-ratelimit-remaining") == "0" and reset.isdigit():
        until = int(reset)
    elif answer.status == 429 or "rate limit" in said.lower():
        until = time.time() + 60
    else:
        return None
    return f"rate limited; try again after {iso_time(until)}"
