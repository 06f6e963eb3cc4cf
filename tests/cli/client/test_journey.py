"""From `login` to an issue that a person reads, by the commands that docs-ssh's users know."""

import json
import sys
from pathlib import Path

import pytest

from support.browser import chromium
from support.daemon import wait_until
from support.people import sign_in

PROJECT = "/projects/docs-ssh"


@pytest.mark.browser
def test_an_agent_writes_an_issue_and_a_person_reads_it(place, laptop, tmp_path):
    def run(line):
        said = laptop.shell(line)
        assert said.status == 0, (line, said)
        return said.out

    opened = tmp_path / "opened"
    laptop.add_program("docs-ssh", str(Path(sys.executable).with_name("docs-ssh")))
    laptop.add_program("browser", f"echo > {opened}")
    laptop.env["BROWSER"] = "browser"
    strangers = f"-o UserKnownHostsFile={tmp_path}/known -o StrictHostKeyChecking=accept-new"

    assert json.loads(run("docs-ssh status --json"))["active"] is False
    stranger = json.loads(run(f"ssh {strangers} localhost -p {place.port} bootstrap --json"))
    assert stranger["projects"] == []
    run("docs-ssh config init")
    del laptop.env["DOCS_SSH_VIEWER_ORIGIN"]
    (laptop.repository / ".docs-ssh.toml").write_text(
        f'host = "docs-ssh-local"\nviewer_origin = "{place.url}"\nproject = "docs-ssh"\n'
    )
    laptop.ssh_config.write_text(
        f"Host docs-ssh-local\n  HostName localhost\n  Port {place.port}\n"
    )
    run("docs-ssh skill --output .agents/skills/docs-ssh/SKILL.md")
    run("docs-ssh agents --output AGENTS.md --append")
    assert "docs-ssh login --json" in (laptop.repository / "AGENTS.md").read_text()

    with chromium() as browser, laptop.start("exec docs-ssh login --json") as login:
        try:
            page = browser.new_page()
            sign_in(page, place)
            page.goto(wait_until(lambda: opened.exists() and opened.read_text().strip()))
            shown = page.inner_text("body")
            page.get_by_role("button", name="Approve").click()
            page.get_by_text("Login approved").wait_for()
            session = json.loads(login.communicate(timeout=60)[0])
        finally:
            login.kill()
        assert session["fingerprint"] in shown
        assert (session["server"], session["project"]) == ("docs-ssh-local", "docs-ssh")
        assert json.loads(run("docs-ssh status --json"))["session"] == session

        ssh = session["sshCommand"]
        assert json.loads(run(f"{ssh} bootstrap --json"))["project"]["root"] == PROJECT
        assert PROJECT in run(f"{ssh} cat /README.md")
        assert run(f"{ssh} cat {PROJECT}/README.md").startswith("# docs-ssh\n")
        assert run(f"{ssh} ls {PROJECT}/issues") == "README.md\n"
        issue, task = f"{PROJECT}/issues/example-issue.md", f"{PROJECT}/tasks/example-task"
        run(f"""{ssh} "printf '%s\\n' '# Example issue' 'status: open' > {issue}" """)
        run(f"{ssh} mkdir -p {task}/artifacts")
        run(f"""{ssh} "printf '%s\\n' '# Notes' '- item' > {task}/notes.md" """)
        assert run(f"{ssh} read-range -n /README.md 1 80").startswith("1:# Workspace\n")
        lines = f"'find {PROJECT}/tasks -maxdepth 1 -type f' 'read-range -n /README.md 1 40'"
        results = map(json.loads, run(f"printf '%s\\n' {lines} | {ssh} batch").splitlines())
        assert [(each["exitCode"], each["stdout"].split("\n")[0]) for each in results] == [
            (0, f"{PROJECT}/tasks/README.md"),
            (0, "1:# Workspace"),
        ]

        page.goto(f"{place.url}{PROJECT}/issues")
        page.get_by_role("main").get_by_role("link", name="Example issue").click()
        page.get_by_role("heading", name="Example issue").wait_for()
        assert "status: open" in page.inner_text("body")
        assert run(f"{ssh} lore url {issue}").strip() == page.url.replace("127.0.0.1", "localhost")

    token = place.admin("token create --project default")["token"]
    job = run(f"docs-ssh token login --token {token} --host docs-ssh --project default --json")
    assert run(json.loads(job)["sshCommand"] + " ls /projects") == "default\n"
