"""Real bash and the GNU tools, in a private root laid out like our own tree. Linux only."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

DOCS = Path(__file__).parent.parent / "cases" / "docs"
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "HOME": "/docs", "LC_ALL": "C.UTF-8", "TZ": "UTC"}


def run_in_real_bash(cases):
    """Each case (`cmd`, perhaps `stdin`) with `stdout`, `status` and `stderr` filled in."""
    with TemporaryDirectory() as root:
        user = [] if os.geteuid() == 0 else ["--map-root-user"]
        inside = subprocess.run(
            ["unshare", "--mount", "--net", *user, sys.executable, __file__, root],
            input=json.dumps(cases),
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
    return json.loads(inside.stdout)


def _mount(*arguments):
    subprocess.run(["mount", *map(str, arguments)], check=True)


def _build_root(root):
    _mount("-t", "tmpfs", "tmpfs", root)
    for name in ("usr", "etc", "proc", "bin", "lib", "lib64"):
        host = Path("/", name)
        if host.is_symlink():
            (root / name).symlink_to(host.readlink())
        elif host.exists():
            (root / name).mkdir()
            _mount("--rbind", host, root / name)
            if name != "proc":
                _mount("-o", "remount,bind,ro", root / name)
    (root / "dev").mkdir()
    (root / "dev/null").touch()
    _mount("--bind", "/dev/null", root / "dev/null")
    for name, target in (("fd", ""), ("stdin", "/0"), ("stdout", "/1"), ("stderr", "/2")):
        (root / "dev" / name).symlink_to(f"/proc/self/fd{target}")
    (root / "tmp").mkdir()
    _copy_in_order(DOCS, root / "docs", reverse=os.listdir(root)[0] == "tmp")
    _mount("-o", "remount,ro", root)


def _copy_in_order(source, target, reverse):
    """tmpfs lists entries in the order they were made, or its reverse; we list them sorted."""
    if source.is_dir():
        target.mkdir()
        for name in sorted(os.listdir(source), key=os.fsencode, reverse=reverse):
            _copy_in_order(source / name, target / name, reverse)
    else:
        shutil.copy2(source, target)
    target.chmod(0o555 if source.is_dir() else 0o444)


def _run(case):
    if not os.path.ismount("/tmp"):
        _mount("-t", "tmpfs", "-o", "size=64m", "tmpfs", "/tmp")
    stdin = case.get("stdin")
    feed = {"stdin": subprocess.DEVNULL}
    if stdin is not None:
        feed = {"input": stdin.encode("utf-8", "surrogateescape")}
    try:
        done = subprocess.run(
            ["bash", "--norc", "-c", case["cmd"].encode("utf-8", "surrogateescape")],
            executable="/bin/bash",
            env=ENVIRONMENT,
            capture_output=True,
            timeout=10,
            **feed,
        )
    finally:
        if os.listdir("/tmp"):
            subprocess.run(["umount", "--lazy", "/tmp"], check=True)
    stdout = done.stdout.decode("utf-8", "surrogateescape")
    return {**case, "stdout": stdout, "status": done.returncode, "stderr": bool(done.stderr)}


if __name__ == "__main__":
    new_root = Path(sys.argv[1])
    _build_root(new_root)
    os.chroot(new_root)
    os.chdir("/docs")
    json.dump([_run(case) for case in json.load(sys.stdin)], sys.stdout)
