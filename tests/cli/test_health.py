import subprocess

from support.daemon import Daemon
from support.programs import require
from support.workspace import run_cli


def test_health_follows_the_port_and_tls_of_the_config(tmp_path):
    (tmp_path / "docs").mkdir()
    words = "req -x509 -newkey ed25519 -nodes -subj /CN=docs.example.org -keyout k -out c"
    subprocess.run([require("openssl"), *words.split()], cwd=tmp_path, check=True)
    with Daemon(tmp_path, "docs", config="tls_cert: c\ntls_key: k\n") as daemon:
        port = f"--http-port={daemon.http_port}"
        assert run_cli(tmp_path, "health", port).status == 0
    said = run_cli(tmp_path, "health", port)
    assert (said.status, "no healthy server" in said.err) == (1, True)
