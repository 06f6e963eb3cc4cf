"""People at a browser: one made of plain HTTP requests, and a way into a real one."""

import re
from html import unescape
from http.cookies import SimpleCookie
from urllib.parse import urlencode, urlsplit

from support.http import fetch
from support.workspace import as_json, run_cli


def invitation(daemon, *words):
    """The URL that `openlore signin link WORDS...` prints; by default for the first owner."""
    return as_json(run_cli(daemon.home, "signin", "link", *words, "--json"))["url"]


def sign_in(page, daemon, *words):
    """Sign a Playwright page in, at `daemon.url`."""
    page.goto(daemon.url + urlsplit(invitation(daemon, *words)).path)
    page.get_by_role("button", name="Sign in this once").click()
    page.wait_for_url("**/lore/**")


def field(response, name):
    return unescape(re.search(rf'name="{name}" value="([^"]*)"', response.text)[1])


def secret(response):
    """The token or link that a page shows once."""
    return re.search("<pre>(.*)</pre>", response.text)[1]


def words(response):
    """The text of a page."""
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


class Person:
    """Keeps cookies, and follows no redirect."""

    def __init__(self, daemon):
        self.daemon = daemon
        self.cookies = {}

    @classmethod
    def invited(cls, daemon, *words):
        return cls(daemon).accept(invitation(daemon, *words))

    def accept(self, url):
        path = urlsplit(url).path
        answer = self.post(f"{path}/enter", csrf=field(self.get(path), "csrf"))
        assert answer.status == 303, words(answer)
        return self

    def get(self, path, **headers):
        return self.send(path, None, **headers)

    def post(self, path, **fields):
        """A form with only these fields."""
        return self.send(path, urlencode(fields, doseq=True).encode())

    def submit(self, path, **fields):
        """A form with the session's CSRF token."""
        return self.post(path, csrf=field(self.get("/auth/logout"), "csrf"), **fields)

    def answer_login(self, url, verdict="approve"):
        """Answer `openlore login`, and return the URL of its callback."""
        path = urlsplit(url).path
        answer = self.post(f"{path}/{verdict}", approveToken=field(self.get(path), "approveToken"))
        assert answer.status == 303, words(answer)
        return answer.headers["Location"]

    def send(self, path, body, **headers):
        jar = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        response = fetch(self.daemon, path, body, headers={"Cookie": jar, **headers})
        for line in response.headers.get_all("Set-Cookie", ()):
            for name, morsel in SimpleCookie(line).items():
                self.cookies[name] = morsel.value
        self.cookies = {name: value for name, value in self.cookies.items() if value}
        return response
