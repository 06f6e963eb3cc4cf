"""A text form is the same through every protocol of a real server."""

import pytest

from support.daemon import Daemon
from support.documents import one_line_pdf
from support.http import fetch

FORM = b'<a id="page-1"></a>*Page 1*\n\nkiwi\n'
PDF = one_line_pdf("kiwi")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    docs = tmp_path_factory.mktemp("docs")
    (docs / "a.pdf").write_bytes(PDF)
    (docs / "bad.pdf").write_bytes(b"%PDF-1.4 cut short")
    with Daemon(tmp_path_factory.mktemp("home"), docs) as daemon:
        yield daemon


def through_mcp(server, command):
    call = {"name": "shell", "arguments": {"command": command}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    accept = {"Accept": "application/json, text/event-stream"}
    return fetch(server, "/mcp", request, headers=accept).json["result"]["content"][0]["text"]


def test_ssh(server):
    assert server.ssh("cat /docs/a.pdf.md /docs/a.pdf").stdout == FORM + PDF
    assert b"/docs/a.pdf.md:3:kiwi\n" in server.ssh("grep -rn kiwi /docs").stdout


def test_sftp_copies_a_folder_whole_and_a_bad_files_form_holds_the_cause(server):
    assert server.scp("-r", "127.0.0.1:/docs", "got").returncode == 0
    assert (server.home / "got/a.pdf.md").read_bytes() == FORM
    cause = (server.home / "got/bad.pdf.md").read_text()
    assert cause == "bad.pdf could not be converted: it is damaged, or not a PDF\n"
    listed = server.sftp(b"ls -l /docs\n").stdout.splitlines()[1:]
    sizes = {line.split()[-1]: int(line.split()[4]) for line in listed}
    assert (sizes[b"a.pdf.md"], sizes[b"bad.pdf.md"]) == (len(FORM), len(cause))


def test_http(server):
    assert fetch(server, "/lore/docs/a.pdf.md?raw=1").body == FORM


def test_cat_names_the_form_where_bytes_would_be_read_as_text(server):
    notice = (
        f"/docs/a.pdf is a binary file of {len(PDF)} bytes; `cat /docs/a.pdf.md` prints its text"
    )
    assert through_mcp(server, "cat /docs/a.pdf").strip() == notice
    assert server.ssh("cat /docs/a.pdf", flags=["-tt"]).stdout.strip() == notice.encode()
    assert through_mcp(server, "cat /docs/a.pdf | wc -c").strip() == str(len(PDF))
    assert through_mcp(server, "cat /docs/a.pdf.md").strip() == FORM.decode().strip()
