"""The seven tools, through the official client and a real server process."""

import asyncio
import json
import os

from mcp import Client, StdioServerParameters
from support.daemon import wait_until
from support.knowledge import LOCK, LORE


def converse(project, conversation):
    """`conversation` gets a function that calls a tool, and the client."""

    async def run():
        server = StdioServerParameters(
            command=LORE[0], args=[*LORE[1:], "mcp-server"], cwd=project.root, env=dict(os.environ)
        )
        async with Client(server) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                answer = json.loads(result.content[0].text)
                assert answer == result.structured_content
                assert result.is_error == ("error" in answer)
                return answer

            await conversation(call, client)

    asyncio.run(run())


def test_three_repositories_from_priority_to_clean_up(machine):
    project = machine.project(
        team={"db/engine.md": "Use SQLite.", "tls.md": "TLS is optional.", "ci.md": "Use Jenkins."},
        product={"db/engine.md": "Use MySQL.", "tls.md": LOCK + "TLS 1.2 will do."},
        org={"db/engine.md": "---\ntags: [data]\n---\nUse Oracle.", "tls.md": LOCK + "TLS 1.3."},
    )
    assert project.lore("init").exit_code == 0
    team = project["team"]

    async def conversation(call, client):
        async def ask(topic, **more):
            results = (await call("query_knowledge", topic=topic, **more))["results"]
            return [(each["priority"], each["value"]) for each in results]

        assert client.server_info.name == "lore" and "- product (2)" in client.instructions
        assert len((await client.list_tools()).tools) == 8

        # Priority, and a conflict between three levels.
        assert await ask("which engine?") == [(1, "Use SQLite.")]
        assert await ask("engine", level="3") == []
        conflicts = (await call("list_conflicts"))["conflicts"]
        assert [
            (x["shared_key_pattern"], x["entry"]["level"], x["conflicting_entry"]["level"])
            for x in conflicts
        ] == [("db:engine", 1, 2), ("db:engine", 1, 3), ("tls", 3, 2), ("tls", 3, 1)]
        stored = await call("store_knowledge", key="db:engine", value="Use Postgres.", tags="data")
        assert (stored["level"], stored["pr_url"]) == (0, None)
        assert await ask("engine", level="org") == [(0, "Use Postgres.")]
        listed = (await call("list_knowledge", tag="data"))["entries"]
        assert [(x["level_name"], x["conflict_status"]) for x in listed] == [
            ("individual", "active"),
            ("org", "overridden"),
        ]
        assert listed[1]["conflict_with"] == stored["id"]

        # Locks.
        assert await ask("tls") == [(3, "TLS 1.3.")]
        refused = await call("store_knowledge", key="tls", value="Off.")
        assert "locked at org" in refused["error"]
        refused = await call("negate_knowledge", key="tls", reason="No.", level=3)
        assert "locked at org" in refused["error"]

        # Negation: at once for oneself, after a merge for the team.
        assert (await call("negate_knowledge", key="db:engine", reason="A trial."))["negated"]
        assert await ask("engine") == [(1, "Use SQLite.")]
        negation = await call("negate_knowledge", key="ci", reason="Retired.", level="team")
        assert await ask("jenkins") == [(1, "Use Jenkins.")]
        team.merge(negation["branch"])
        project.synced()
        assert await ask("jenkins") == []

        # A proposal, its merge, and the clean-up.
        fact = {"key": "bug:auth:jwt", "value": "Clock skew expires tokens."}
        proposal = await call("store_knowledge", **fact, level="1")
        assert await ask("skew") == []
        await call("store_knowledge", **fact)
        assert await ask("skew") == [(0, fact["value"])]
        team.merge(proposal["branch"])
        assert "1 promoted" in project.lore("sync", "--force").output
        assert await ask("skew") == [(1, fact["value"])]
        assert (await call("list_knowledge", level="individual"))["entries"] == []
        assert project.history(fact["key"])[-1].action == "synced_out"

        assert "pull request" in (await call("delete_knowledge", key=fact["key"]))["error"]
        assert "no entry" in (await call("delete_knowledge", key="absent"))["error"]
        assert await call("delete_knowledge", key="db:engine") == {
            "key": "db:engine",
            "deleted": True,
        }

        page = await call("list_knowledge", level=1, limit=1, include_history=True)
        assert (page["total"], page["next_offset"]) == (3, 1)
        assert [event["action"] for event in page["entries"][0]["history"]] == ["created"]
        health = await call("health_check")
        assert health["per_level"] == {"0": 0, "1": 3, "2": 2, "3": 2}
        assert (health["total"], health["conflicts"], health["negated_count"]) == (7, 4, 1)
        assert [bool(each["last_sync"]) for each in health["last_sync"].values()] == [True] * 3

    converse(project, conversation)


def test_own_instructions_background_sync_models_and_bad_input(machine, model):
    project = machine.project(team={"fleet.md": "Car keys hang by the door."})
    (project.root / ".lore/LORE.md").write_text("Our own words.")
    machine.configure(sync={"auto_sync": True})
    model.use(embed=True, generate=True)
    model.reply = {"answer": "They hang by the door.", "keys": ["fleet"]}

    async def conversation(call, client):
        assert client.instructions == "Our own words."
        wait_until(lambda: machine.state("sync.md"))
        answer = await call("query_knowledge", topic="automobile")
        assert answer["synthesized"] == "They hang by the door.\n\nSources: fleet"
        model.reply = "Nonsense"
        answer = await call("query_knowledge", topic="car")
        assert (len(answer["results"]), answer["synthesized"]) == (1, None)
        assert "No synthesis" in answer["note"]

        await call("store_knowledge", key="a", value="The same words.")
        twin = await call("store_knowledge", key="b", value="The same words.")
        assert (twin["deduplicated"], twin["distance"], twin["similar_to"]) == (True, 0, "a")

        assert "levels here are" in (await call("list_knowledge", level="nope"))["error"]
        assert "not a key" in (await call("store_knowledge", key="../x", value="v"))["error"]
        (project.root / ".lore/config.json").write_text("{")
        assert "not valid JSON" in (await call("health_check"))["error"]

    converse(project, conversation)


def test_replies_keep_to_a_budget_and_say_how_to_get_the_rest(machine):
    files = {f"k{n}.md": f"deploy {n} " + "текст " * 400 for n in range(60)}
    long = "deploy " + '"quoted"\n' * 9000 + "end"
    project = machine.project(team=files | {"long.md": long}, org=dict.fromkeys(files, "Other."))
    project.synced()

    async def conversation(call, client):
        async def small(tool, **arguments):
            answer = await call(tool, **arguments)
            assert len(json.dumps(answer, ensure_ascii=False).encode()) <= 40_000
            return answer

        for tool, name, total, given in (
            ("query_knowledge", "results", 50, {"topic": "deploy"}),
            ("list_knowledge", "entries", 121, {"include_history": True}),
            ("list_conflicts", "conflicts", 60, {}),
        ):
            seen, page = [], {"next_offset": 0}
            while "next_offset" in page:
                page = await small(tool, offset=page["next_offset"], **given)
                seen += page[name]
                assert len(seen) == total or f"offset {len(seen)}" in page["note"]
            assert len({json.dumps(each) for each in seen}) == total

        value, entry = "", {"truncated": True}
        while "truncated" in entry:
            entry = (await small("get_knowledge", key="LONG", offset=len(value)))["entry"]
            value += entry["value"]
        assert value == long
        assert (await call("get_knowledge", key="k1", level=2))["entry"]["value"] == "Other."
        assert "no entry absent" in (await call("get_knowledge", key="absent"))["error"]

        # What clients that bend the schema send.
        await call("store_knowledge", key="note:ci:cache", value="v", tags='["ci", "cache"]')
        for limit in ("2", 2.0):
            (entry,) = (await call("list_knowledge", tag="ci", limit=limit))["entries"]
            assert entry["tags"] == "ci,cache"
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        schemas = [x for tool in tools.values() for x in tool.input_schema["properties"].values()]
        assert all(isinstance(schema["type"], str) for schema in schemas)
        assert {name for name, tool in tools.items() if tool.annotations.destructive_hint} == {
            "store_knowledge",
            "negate_knowledge",
            "delete_knowledge",
        }

    converse(project, conversation)
