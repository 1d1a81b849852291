import asyncio
import json
import os
import subprocess
import time

import pytest
from api.clients import call, mcp_client, serving
from support import scripted_model
from support.repo import WRITE_OWN_FILE


def test_the_command_line_http_and_mcp_give_the_same_documents(repo):
    repo.add_remote()
    repo.configure(checkpoint={"push": False})
    repo.add("a")
    repo.run()
    repo.add("b", "c")
    # Old, so that the ages in the evidence read the same each time.
    repo.sh("""export GIT_COMMITTER_DATE="$(($(date +%s) - 300000)) +0000"; export GIT_AUTHOR_DATE=$GIT_COMMITTER_DATE
        git push -q; git add -A; git commit -qm Settings; git branch side""")
    for path in (*repo.root.glob(".git/FETCH_HEAD"), repo.root / ".git/logs/refs/remotes/origin/HEAD"):
        os.utime(path, (time.time() - 300000,) * 2)

    async def through_mcp():
        async with mcp_client(repo) as client:
            return [
                await call(client, "convergence_report"),
                await call(client, "status"),
                await call(client, "done", ticket="a"),
                await call(client, "show", ticket="a"),
                await call(client, "digest"),
                await call(client, "diff", ticket="a"),
            ]

    commands = [("convergence",), ("status",), ("done", "a"), ("show", "a"), ("digest",), ("diff", "a")]
    printed = [repo.json(*command, expect=None) for command in commands]
    assert printed[0]["verdict"] == "unconverged" and len(printed[1]["tickets"]) == 3
    assert printed[0]["as_of"].endswith("3 days ago")
    with serving(repo) as api:
        served = [api.get("convergence"), api.get("status"), api.get("done", ticket="a"), api.get("tickets/a")]
        assert [*served, api.get("digest"), api.get("tickets/a/diff")] == printed
    assert asyncio.run(through_mcp()) == printed


def test_the_morning_is_steered_over_http_and_over_mcp(repo):
    repo.configure(f"""{WRITE_OWN_FILE}; result '{{"follow_ups": ["More"]}}'""")
    repo.add("a", "b")
    repo.run()
    with serving(repo) as api:
        assert api.post("tickets/a/tell", {"text": "Louder."})["added"] == ["a-follow-up"]
        assert [each["id"] for each in api.get("tickets/a/dependents")["tickets"]] == ["a-follow-up"]
        assert api.post("follow-ups/a:1/queue")["added"] == ["more"]
        api.post("tickets/a/read")
        assert api.post("tickets/a/revert", {"with_dependents": True})["reverts"] == ["revert-a"]
        assert api.state("more") == "cancelled" and "empty" in api.post("tickets/b/tell", {}, 400)["error"]["cause"]

    async def through_mcp():
        async with mcp_client(repo) as client:
            assert [each["id"] for each in (await call(client, "follow_ups"))["follow_ups"]] == ["b:1"]
            assert (await call(client, "queue_follow_ups", ids=["b:1"]))["added"] == ["more-2"]
            assert (await call(client, "tell", ticket="b", text="Softer."))["added"] == ["b-follow-up"]
            assert (await call(client, "revert", ticket="b"))["reverts"] == ["revert-b"]
            await call(client, "mark_read", tickets=["b"])
            return await call(client, "digest")

    assert [each["is_read"] for each in asyncio.run(through_mcp())["tickets"]] == [True, True]


def test_a_models_accept_command_waits_for_a_person(repo):
    repo.configure()

    async def add():
        async with mcp_client(repo) as client:
            await call(client, "add_tickets", tickets=[{"id": "a", "title": "A", "accept": 'touch "$OUT/ran"'}])

    asyncio.run(add())
    repo.run(expect=1)
    assert repo.json("show", "a")["question"] == "accept" and not (repo.out / "ran").exists()


def test_a_model_queues_tickets_and_waits_but_decides_nothing(repo):
    repo.configure(f"hold $T; [ $T = a ] && {WRITE_OWN_FILE}", attempts=1)

    async def story():
        async with mcp_client(repo) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            changing = {"add_tickets", "tell", "revert", "queue_follow_ups", "mark_read"}
            looking = {"convergence_report", "status", "done", "show", "digest", "diff", "follow_ups", "wait_for_event"}
            assert set(tools) == changing | looking
            assert {name for name, tool in tools.items() if not tool.annotations.read_only_hint} == changing
            new = [{"id": "a", "title": "A", "writes": ["a.txt"]}, {"id": "b", "title": "B", "after": ["a"]}]
            assert (await call(client, "add_tickets", tickets=new))["added"] == ["a", "b"]
            page = await call(client, "status", limit=1)
            assert (len(page["tickets"]), page["page"]) == (1, {"total": 2, "offset": 0, "next_offset": 1})
            page = await call(client, "status", offset=1)
            assert (page["tickets"][0]["id"], page["page"]["next_offset"]) == ("b", None)
            quiet = await call(client, "wait_for_event", timeout=0.01)
            assert (quiet["timed_out"], quiet["events"], quiet["engine_running"]) == (True, [], False)

            engine = repo.start()
            waiting = asyncio.create_task(call(client, "wait_for_event", timeout=200))
            await asyncio.to_thread(repo.reached, "a")
            assert (await call(client, "show", ticket="a"))["state"] == "running" and not waiting.done()
            repo.release("a")
            landed = await waiting
            assert [(each["event"], each["ticket"]) for each in landed["events"]] == [("landed", "a")]

            repo.release("b")
            repo.finish(engine, expect=1)
            missed = await call(client, "wait_for_event")
            assert [each["event"] for each in missed["events"]] == ["needs_person", "run_ended"]
            assert missed["events"][0]["commands"] == ["towpath retry b"]
            assert await call(client, "wait_for_event", cursor=landed["cursor"]) == missed

            for tool, arguments, words in [
                ("retry", {"ticket": "b"}, "There is no tool retry"),
                ("show", {"ticket": "z"}, "There is no ticket z"),
                ("status", {"limit": 0}, "limit"),
                ("add_tickets", {"tickets": [{"id": "b", "title": "Again"}]}, "is taken"),
            ]:
                result = await client.call_tool(tool, arguments)
                assert result.is_error and words in json.loads(result.content[0].text)["error"]["cause"]

    asyncio.run(story())
    assert repo.ticket("b")["state"] == "needs_person"


def test_it_needs_no_init_and_explains_a_folder_that_is_no_repository(repo):
    async def story():
        async with mcp_client(repo, "--repo", str(repo.home)) as client:
            assert "not in a git repository" in (await client.call_tool("status", {})).content[0].text
            repo.git("init", "-q", cwd=repo.home)
            assert (await call(client, "convergence_report"))["verdict"] == "unconverged"

    asyncio.run(story())
    assert not (repo.home / ".git/towpath").exists()


@pytest.mark.real_agents
@pytest.mark.parametrize(
    ("kind", "session"),
    [
        ("claude", ["-p", "--allowedTools=mcp__towpath"]),
        ("codex", ["exec", "--config=mcp_servers.towpath.required=true"]),
    ],
)
def test_the_documented_line_lets_the_real_program_call_it(real, kind, session):
    """Codex begins its first turn without waiting for a server, unless that is `required`."""

    def run(*args):
        done = subprocess.run(
            [kind, *args], cwd=real.root, env=real.env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr

    (real.root / "forgotten.txt").write_text("Work.\n")
    talk = real.model.script(
        "Is it safe?",
        scripted_model.call("mcp__towpath__convergence_report", {}),
        scripted_model.call("mcp__towpath__add_tickets", {"tickets": [{"title": "From a model"}]}),
        scripted_model.say("No."),
    )
    run("mcp", "add", "towpath", "--", "towpath", "mcp")
    run(*session, "Is it safe?")
    assert "unconverged" in talk.answers[0] and "forgotten.txt" in talk.answers[0]
    assert real.ticket("from-a-model")["state"] == "queued", talk.answers[1]
