"""Approving `openlore login` in a browser."""

from urllib.parse import parse_qs, urlsplit

from support.daemon import make_key, public_key
from support.http import fetch
from support.people import field, words


def test_a_login_is_approved_or_denied_once(office, tmp_path):
    mia = office.person("mia")
    key = make_key(tmp_path / "key")
    asked = {"publicKey": public_key(key), "callbackUrl": "http://127.0.0.1:1/back", "state": "s"}
    first, second = (fetch(office, "/api/cli-login/requests", asked).json for _ in range(2))
    page = words(mia.get(f"/cli-login/{first['id']}"))
    assert all(fact in page for fact in ("SHA256:", "1 hour", "project:write", "as mia"))
    code = parse_qs(urlsplit(mia.answer_login(first["loginUrl"])).query)["code"][0]
    opened = fetch(office, "/api/cli-login/exchange", {"request": first["id"], "code": code}).json
    assert "already used" in words(mia.get(f"/cli-login/{first['id']}"))
    assert "error=denied" in mia.answer_login(second["loginUrl"], "deny")

    username, end = opened["session"]["username"], "/account/sessions/end-ssh"
    assert office.person("rival").submit(end, username=username).status == 404
    assert office.ssh("whoami", keys=[key], user=username).stdout == b"mia\n"
    assert mia.submit(end, username=username).status == 303
    assert office.ssh("whoami", keys=[key], user=username).returncode != 0


def test_approving_twice_gives_the_same_working_code(office, tmp_path):
    key = public_key(make_key(tmp_path / "key"))
    asked = {"publicKey": key, "callbackUrl": "http://127.0.0.1:1/back", "state": "s"}
    login_id = fetch(office, "/api/cli-login/requests", asked).json["id"]
    mia, path = office.person("mia"), f"/cli-login/{login_id}"
    token = field(mia.get(path), "approveToken")
    first, second = (mia.post(f"{path}/approve", approveToken=token) for _ in range(2))
    assert first.headers["Location"] == second.headers["Location"]
    code = parse_qs(urlsplit(second.headers["Location"]).query)["code"][0]
    exchange = {"request": login_id, "code": code}
    assert fetch(office, "/api/cli-login/exchange", exchange).status == 200
