"""Where a page of an ingested source came from, in the reader and in MCP's `fetch`."""

from support.daemon import Daemon, wait_until
from support.http import fetch
from support.sources import Repository


def test_the_reader_and_fetch_name_the_origin(tmp_path):
    repository = Repository(tmp_path / "api")
    commit = repository.commit({"a.md": "# One\n"})
    config = f'sources: [{{git: "{repository.path}"}}]'
    with Daemon(tmp_path / "home", None, config=config) as daemon:
        wait_until(lambda: fetch(daemon, "/lore/sources/api/a.md").status == 200, seconds=60)
        page = fetch(daemon, "/lore/sources/api/a.md").text
        params = {"name": "fetch", "arguments": {"id": "/sources/api/a.md"}}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        metadata = fetch(daemon, "/mcp", call).json["result"]["structuredContent"]["metadata"]
    assert metadata["version"] == commit
    assert metadata["source_url"] in page
    assert f"version {commit}, fetched <time" in page
    assert metadata["fetched"][:10] in page
