"""The reader: a cached page must cost about the same in a tree of 30,000 files as in one of 100.

Also prints the size of what an MCP client is sent first.
"""

import itertools
import json
import tempfile
from pathlib import Path

from benchmarks.harness import Daemon, Report, fetch, race

_TEXT = "Each page has a few paragraphs of ordinary prose, with `code` and *emphasis*.\n\n" * 10
# A cached page uses no index, and building one would only add noise.
_CONFIG = "index: off"


def _write_tree(root: Path, folders: int, files: int) -> Path:
    for folder, number in itertools.product(range(folders), range(files)):
        path = root / f"part{folder}/page{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        link = f"[the next](page{(number + 1) % files}.md)"
        path.write_text(f"# Page {number} of part {folder}\n\n{_TEXT}## More\n\nSee {link}.\n")
    return root


def _page(daemon: Daemon) -> None:
    response = fetch(daemon, "/lore/docs/part0/page0.md")
    assert response.status == 200 and "<article" in response.text


def main() -> None:
    report = Report("the reader")
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        with Daemon(root / "small", _write_tree(root / "100", 4, 25), config=_CONFIG) as small:
            for label, folders, files in (("300 folders", 300, 100), ("one folder", 1, 30_000)):
                with Daemon(
                    root / "large", _write_tree(root / label, folders, files), config=_CONFIG
                ) as large:
                    _compare(report, label, small, large)
            _print_mcp_sizes(small)
    report.finish()


def _compare(report: Report, label: str, small: Daemon, large: Daemon) -> None:
    rivals = {"30,000": lambda: _page(large), "100": lambda: _page(small)}
    times = race(rivals, rounds=200)
    report.compare(f"cached page, {label}", times, "30,000", "100", at_most=2)


def _print_mcp_sizes(daemon: Daemon) -> None:
    def ask(method: str, **params: str) -> dict[str, object]:
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return fetch(daemon, "/mcp", message).json["result"]

    tools = json.dumps(ask("tools/list")["tools"], separators=(",", ":"))
    instructions = str(ask("initialize", protocolVersion="2025-11-25")["instructions"])
    print(f"MCP: tool list {len(tools)} bytes, instructions {len(instructions.encode())} bytes")


if __name__ == "__main__":
    main()
