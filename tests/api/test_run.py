"""Watching and steering a real run through the API."""

from api.clients import serving
from support.repo import until

LOUD = r"""printf '\033]0;title\007\033[31m<b>red</b>\033[0m\n'
printf 'one\n\033[2Jtwo\n' >a.txt
result '{"usage": {"input_tokens": 7, "output_tokens": 3, "cost_usd": 0.25}}'
hold build-$N
echo "try $N" >>a.txt
echo "finished"
"""


def test_a_ticket_is_watched_rejected_approved_and_lands(repo):
    repo.configure(
        LOUD,
        stages=["claim", "build", "look", "merge"],
        stage={"look": {"kind": "approval"}},
        check_quick="true",
        check=f"{repo.hold} check",
        checkpoint={"every": "200ms"},
        slots=2,
    )
    with serving(repo) as api:
        api.add({"id": "a", "title": "<script>x</script>\x1b[2J", "body": "\x1b[31mBody\x9b", "writes": ["a.txt"]})
        engine = repo.start("--watch")
        repo.reached("build-1")
        while_it_builds(api)
        repo.release("build-1", "build-2")
        first = asked(api)
        assert (first["question"], first["actions"]) == ("approval", ["approve", "reject"])
        assert api.get("tickets/a/diff")["patch"] == first["patch"]

        api.post("tickets/a/reject", {"text": "Once more.", "patch": first["patch"]})
        second = asked(api)
        assert "changed since" in api.post("tickets/a/approve", {"patch": first["patch"]}, 409)["error"]["cause"]
        assert [each["summary"] for each in api.get("tickets/a")["findings"]] == ["Once more."]
        api.post("tickets/a/approve", {"patch": second["patch"]})
        repo.reached("check")
        [entry] = api.get("board")["queue"]["entries"]
        assert (entry["id"], entry["state"], entry["in_window"]) == ("a", "testing", True)

        repo.release("check")
        until(lambda: api.state("a") == "landed")
        api.post("engine/pause")
        assert api.get("board")["engine"]["paused"]
        api.post("engine/resume")
        assert "Stopped" in api.post("engine/stop")["message"]
        repo.finish(engine)
        afterwards(api, repo)


def asked(api):
    return until(lambda: api.get("board")["needs_person"])[0]


def while_it_builds(api):
    [card] = until(lambda: [card for card in api.get("board")["stages"][1]["tickets"] if card["last_line"]])
    assert (card["title"], card["last_line"], card["state"]) == ("<script>x</script>", "<b>red</b>", "running")
    log = api.get(f"tickets/a/attempts/{card['attempt']}/log")
    assert (log["text"], log["live"], log["next_offset"]) == ("<b>red</b>\n", True, log["size"])
    draft = until(lambda: (diff := api.get("tickets/a/diff"))["files"] and diff)
    assert (draft["source"], draft["patch"]) == ("draft", None)
    assert draft["files"][0]["text"].endswith("+one\n+␛[2Jtwo\n")
    shown = api.get("tickets/a")
    assert shown["body"] == "Body\ufffd" and shown["checkpoints"][0]["commit"] == draft["head"]
    assert api.get("timeline")["lanes"][0]["stretches"][-1]["live"]
    assert api.get("report")["total"]["attempts"] == 1


def afterwards(api, repo):
    board = api.get("board")
    assert [card["id"] for card in board["landed"]] == ["a"] == repo.landed()
    assert (board["usage"]["cost_usd"], board["engine"]["running"], board["queue"]["total"]) == (0.5, False, 0)
    builds = [each for each in api.get("tickets/a/attempts")["attempts"] if each["role"] == "write"]
    assert [(each["outcome"], each["usage"]["input_tokens"]) for each in builds] == [("finished", 7)] * 2
    log = api.get(f"tickets/a/attempts/{builds[0]['key']}/log", limit=12)
    assert (log["text"], log["live"]) == ("finished\n", False)
    diff = api.get("tickets/a/diff")
    assert (diff["source"], diff["added"]) == ("landed", 3) and diff["files"][0]["text"].endswith("+try 2\n")
    lanes = api.get("timeline")["lanes"]
    assert [lane["kind"] for lane in lanes] == ["slot", "slot", "check"]
    assert [each["attempt"] for each in lanes[0]["stretches"] if each["ticket"]] == [each["key"] for each in builds]
    assert api.get("timeline", limit=1)["truncated"]
    assert api.get("report") == repo.json("report")  # the server's was kept up to date, the command's read afresh
