"""A form that is sent twice, and a form with a wrong field."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

from support.people import field, secret

CREATE = "/account/tokens/create"
TOKEN = {"project": "web", "scope": "project:read", "lifetime": "30 days"}


def labelled(office, label):
    return [each for each in office.admin("token list") if each["label"] == label]


def test_a_form_sent_twice_at_once_has_one_result(office, owner):
    fields = {**TOKEN, "label": "twice", "csrf": field(owner.get("/account/tokens"), "csrf")}
    with ThreadPoolExecutor() as pool:
        shown = set(pool.map(lambda _: secret(owner.post(CREATE, **fields)), range(4)))
    assert len(shown) == len(labelled(office, "twice")) == 1
    assert shown.pop().encode() not in b"".join(
        file.read_bytes() for file in office.home.glob(".openlore/openlore.db*")
    )
    owner.submit(CREATE, **TOKEN, label="twice")
    assert len(labelled(office, "twice")) == 2


def test_the_second_press_shows_the_token_of_a_first_that_was_dropped(office, owner):
    fields = {**TOKEN, "label": "dropped", "csrf": field(owner.get("/account/tokens"), "csrf")}
    body, cookie = urlencode(fields), f"openlore_session={owner.cookies['openlore_session']}"
    head = f"Host: 127.0.0.1\r\nCookie: {cookie}\r\nContent-Length: {len(body)}"
    with socket.create_connection(("127.0.0.1", office.http_port)) as first:
        first.sendall(f"POST {CREATE} HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
        owner.get("/account")
    office.tokens["dropped"] = secret(owner.post(CREATE, **fields))
    assert office.over_api("dropped", "ls /projects").out == "web\n"
    assert len(labelled(office, "dropped")) == 1


def marked(response):
    return re.findall(r'name="(\w+)"[^>]*aria-invalid="true"', response.text)


def checked(response):
    return re.findall(r'value="([^"]*)" checked', response.text)


def test_a_refused_form_keeps_its_values_and_marks_the_wrong_one(owner):
    page = owner.submit("/members/add", login="no good", name="Ann", role="admin", project="vault")
    assert (page.status, marked(page), checked(page)) == (400, ["login"], ["vault"])
    assert 'value="no good"' in page.text and field(page, "name") == "Ann"
    assert "<option selected>admin</option>" in page.text.partition("Invite a person")[2]

    page = owner.submit("/projects", slug="web", description="Kept <text>")
    assert (page.status, marked(page), field(page, "description")) == (409, ["slug"], "Kept <text>")

    page = owner.submit(CREATE, **TOKEN | {"scope": []}, label="Nightly")
    assert (marked(page), checked(page), field(page, "label")) == (["scope"], [], "Nightly")

    page = owner.submit("/account/keys/add", key="ssh-ed25519 AAAA", label="desk")
    assert (marked(page), field(page, "label")) == (["key"], "desk")
    assert ">ssh-ed25519 AAAA</textarea>" in page.text
