"""The indexes of a real daemon, as its clients and its cache folder show them."""

import os
import shutil

import pytest

from support.daemon import Daemon, wait_until


class Served:
    def __init__(self, home, config):
        self.home = home
        self.docs = home / "current"
        self.release("first", "kiwi\n")
        environment = {**os.environ, "XDG_CACHE_HOME": str(home / "cache")}
        self.daemon = Daemon(home / "run", self.docs, config=config, env=environment)

    def release(self, name, text):
        (self.home / name / "sub").mkdir(parents=True)
        (self.home / name / "sub" / "a.md").write_text(text)
        (self.home / "next").symlink_to(name)
        (self.home / "next").rename(self.docs)

    def run(self, line):
        result = self.daemon.ssh(line)
        assert result.stderr == b""
        return result.stdout.decode()

    def pack_with(self, text):
        """Waits for a finished pack that holds `text`."""

        def find():
            try:
                packs = [
                    path.with_name("pack") for path in self.home.glob("cache/*/*/*/*/manifest")
                ]
                return next((p for p in packs if p.exists() and text in p.read_bytes()), None)
            except FileNotFoundError:
                return None

        return wait_until(find, seconds=90)


@pytest.fixture(scope="module", params=["watch", "poll"])
def served(request, tmp_path_factory):
    served = Served(tmp_path_factory.mktemp("indexed"), f"index: {request.param}")
    with served.daemon:
        served.pack_with(b"kiwi")
        yield served
    assert "Traceback" not in served.daemon.log


def test_a_change_is_seen_at_once_and_folded_in_later(served):
    (served.docs / "sub" / "a.md").write_text("lime\n")
    (served.docs / "new" / "deep").mkdir(parents=True)
    (served.docs / "new" / "deep" / "b.md").write_text("lime\n")
    assert served.run("grep -rE 'kiwi|lime'") == "new/deep/b.md:lime\nsub/a.md:lime\n"
    served.pack_with(b"lime\nlime\n")
    (served.docs / "new" / "deep" / "b.md").write_text("plum\n")
    assert served.run("rg plum .; find -name 'b*'") == "./new/deep/b.md:plum\n./new/deep/b.md\n"
    shutil.rmtree(served.docs / "new")
    assert served.run("grep -r plum; rg --files") == "sub/a.md\n"


def test_a_damaged_index_is_rebuilt(served):
    (served.docs / "sub" / "a.md").write_text("pear\n")
    pack = served.pack_with(b"pear")
    assert served.run("grep -r pear") == "sub/a.md:pear\n"
    pack.write_bytes(b"")
    assert served.run("grep -r pear") == "sub/a.md:pear\n"
    assert served.pack_with(b"pear") != pack


def test_hidden_files_stay_out_of_the_index(served):
    (served.docs / ".env").write_text("secret\n")
    (served.docs / "sub" / "a.md").write_text("date\n")
    assert b"secret" not in served.pack_with(b"date").read_bytes()


def test_a_swapped_link_at_the_root_is_followed(served):
    served.release("second", "quince\n")
    assert served.run("grep -r .") == "sub/a.md:quince\n"
    served.pack_with(b"quince")
    assert served.run("grep -r .") == "sub/a.md:quince\n"
