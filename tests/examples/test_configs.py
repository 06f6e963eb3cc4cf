"""Each example config, started as it is but for its ports and for listening on loopback."""

import json
import os
import re
import shlex
import shutil
import subprocess
from contextlib import contextmanager, suppress
from urllib.request import urlopen

import pytest

from openlore.base.config.loader import load_settings
from support.action import ACTION, ROOT
from support.commands import DOCS
from support.daemon import OPENLORE, Daemon, free_ports, make_key, public_key, wait_until
from support.http import fetch
from support.programs import require

EXAMPLES = ROOT / "examples"
LOOPBACK = "--host=127.0.0.1"


def copied(name, tmp_path):
    return shutil.copytree(EXAMPLES / name, tmp_path / name)


def succeed(*command, **how):
    done = subprocess.run(command, capture_output=True, text=True, **how)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@contextmanager
def running(*command, **how):
    with subprocess.Popen(command, **how) as process:
        try:
            yield
        finally:
            process.kill()


@pytest.mark.parametrize("name", ["caddy", "public-docs", "team"])
def test_no_key_is_unknown(name, monkeypatch):
    monkeypatch.chdir(EXAMPLES / name)
    load_settings(EXAMPLES / name / "openlore.yml", warn=pytest.fail)


def test_public_docs(tmp_path):
    with Daemon(copied("public-docs", tmp_path), None, LOOPBACK) as daemon:
        assert daemon.ssh("find . -type f").stdout == b"./README.md\n"
        assert daemon.ssh("echo x > new.md").returncode == 1
        assert "Replace this folder" in fetch(daemon, "/lore/docs/README.md").text


def test_team(tmp_path):
    home = copied("team", tmp_path)
    policy = json.loads((home / "lore.json").read_text())
    for identity in policy["identities"]:
        identity["public_key"] = public_key(make_key(tmp_path / identity["name"]))
    (home / "lore.json").write_text(json.dumps(policy))
    with Daemon(home, None) as daemon:

        def run(who, command):
            return daemon.ssh(command, keys=[tmp_path / who])

        assert daemon.ssh("true").returncode == 255
        assert run("researcher", "echo found | publish backend leak.md").returncode == 0
        assert run("researcher", "echo no > backend/README.md").returncode == 1
        assert run("coder", "cat backend/inbox/leak.md | tee ~/copy.md").stdout == b"found\n"
        held = run("coder", "sed -i s/Tuesdays/Mondays/ handbook/releases.md")
        request = re.search(rb"req_\w+", held.stdout + held.stderr)[0].decode()
        assert run("coder", f"approve {request}").returncode != 0
        assert "Tuesdays" in (home / "docs/handbook/releases.md").read_text()
        assert run("maintainer", f"approve {request}").returncode == 0
        assert "Mondays" in (home / "docs/handbook/releases.md").read_text()


def test_the_commands_of_the_unit_and_the_image_start(tmp_path):
    unit = (EXAMPLES / "systemd/openlore.service").read_text()
    image = (ROOT / "Dockerfile").read_text()
    (tmp_path / "site.yml").write_text(f"docs: {DOCS}")
    here = {"/etc/openlore/openlore.yml": tmp_path / "site.yml", "/docs": DOCS}
    for words in (
        shlex.split(re.search(r"^ExecStart=(.*)", unit, re.M)[1])[1:],
        json.loads(re.search(r"^CMD (.*)", image, re.M)[1]),
    ):
        launcher = [*OPENLORE, *(here.get(word, word) for word in words)]
        with Daemon(tmp_path, None, LOOPBACK, launcher=launcher) as daemon:
            assert daemon.ssh("ls README.md").returncode == 0
            check = re.search(r"^HEALTHCHECK CMD (.*)", image, re.M)[1]
            # In the image the server is process 1, and is started by its script.
            (tmp_path / "cmdline").write_text("\0".join(map(str, ["python", *daemon.command[2:]])))
            check = check.replace("/proc/1/", "").replace(
                "-0 openlore", f"-0 {shlex.join(OPENLORE)}"
            )
            succeed("sh", "-c", check, cwd=tmp_path)


@pytest.mark.deploy
def test_systemd_accepts_the_unit_and_finds_it_hardened(tmp_path):
    unit, analyze = tmp_path / "openlore.service", require("systemd-analyze")
    text = (EXAMPLES / "systemd/openlore.service").read_text()
    unit.write_text(text.replace("/opt/openlore/bin/openlore", OPENLORE[0]))
    assert unit.name not in succeed(analyze, "verify", unit)
    # Exposure runs from 0 to 100.
    succeed(analyze, "security", "--offline=true", "--threshold=20", unit)


@pytest.mark.deploy
def test_caddy_serves_the_page_mcp_and_a_host_key_that_ssh_trusts(tmp_path):
    home, (port,) = copied("caddy", tmp_path), free_ports(1)
    site, config = f"https://localhost:{port}", (home / "openlore.yml").read_text()
    config = config.replace("https://docs.example.com", site)
    # Caddy's own CA signs for localhost. It must stay on loopback and out of the trust store.
    options = "admin off\nauto_https disable_redirects\nskip_install_trust\ndefault_bind 127.0.0.1"
    (home / "Testfile").write_text(f"{{\n{options}\n}}\nimport Caddyfile\n")
    with Daemon(home, DOCS, LOOPBACK, config=config) as daemon:
        env = {
            **dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(home)),
            "OPENLORE_SITE": site,
            "OPENLORE_UPSTREAM": f"127.0.0.1:{daemon.http_port}",
        }
        caddy = [require("caddy"), "run", "--adapter=caddyfile", "--config=Testfile"]
        authority = home / "caddy/pki/authorities/local/root.crt"
        curl = [require("curl"), "-sSf", "--noproxy", "*", "--cacert", str(authority)]
        with running(*caddy, cwd=home, env=env):
            wait_until(lambda: subprocess.run([*curl, f"{site}/healthz"]).returncode == 0)
            assert f"{site}/mcp" in succeed(*curl, site)
            call = {"name": "shell", "arguments": {"command": "ls README.md"}}
            message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
            post = ["--json", json.dumps(message), "-H", f"Origin: {site}"]
            assert "README.md" in succeed(*curl, *post, f"{site}/mcp")
            strict = ["StrictHostKeyChecking=yes", "BatchMode=yes"]
            assert b"Host key verification failed" in daemon.ssh("true", options=strict).stderr
            recipe = f"""awk '{{print "[127.0.0.1]:{daemon.port} " $0}}' >> known_hosts"""
            succeed("sh", "-c", f"{shlex.join(curl)} {site}/host-key | {recipe}", cwd=home)
        done = daemon.ssh("pwd", options=strict)
        assert (done.stdout, done.stderr) == (b"/docs\n", b"")


@pytest.mark.deploy
def test_prometheus_scrapes_every_metric_that_the_alerts_use(tmp_path):
    home, (port,) = copied("prometheus", tmp_path), free_ports(1)
    config = home / "prometheus.yml"
    succeed(require("promtool"), "check", "config", config)
    wanted = set(re.findall(r"openlore_\w+", (home / "alerts.yml").read_text()))

    def scraped():
        with suppress(OSError):
            url = f"http://127.0.0.1:{port}/api/v1/label/__name__/values"
            return set(json.load(urlopen(url))["data"])
        return set()

    with Daemon(tmp_path, DOCS) as daemon:
        daemon.ssh("f() { f; }; f")
        text = config.read_text().replace(":3000", f":{daemon.metrics_port}")
        config.write_text(text.replace("15s", "1s"))
        with running(
            require("prometheus"),
            f"--config.file={config}",
            f"--storage.tsdb.path={home / 'data'}",
            f"--web.listen-address=127.0.0.1:{port}",
        ):
            wait_until(lambda: wanted <= scraped())


@pytest.mark.deploy
def test_the_alerts_fire():
    succeed(require("promtool"), "test", "rules", os.path.dirname(__file__) + "/alerts.yml")


@pytest.mark.deploy
def test_actionlint_accepts_the_workflows_and_the_action(tmp_path):
    workflows = shutil.copytree(ROOT / ".github/workflows", tmp_path / ".github/workflows")
    example = (EXAMPLES / "workflows/bundle.yml").read_text()
    (workflows / "example.yml").write_text(example)
    # Only of a local action does it check the file itself, the inputs and the outputs.
    (workflows / "local.yml").write_text(re.sub(r"OWNER/\S+", "./", example))
    shutil.copy(ROOT / "action.yml", tmp_path)
    succeed(require("git"), "init", "-q", tmp_path)
    succeed(require("actionlint"), cwd=tmp_path)
    for script in (step["run"] for step in ACTION["runs"]["steps"] if "run" in step):
        succeed(require("shellcheck"), "--shell=bash", "-", input=script)
