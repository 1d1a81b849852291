from concurrent.futures import ThreadPoolExecutor

from api.clients import serving


def test_adding_editing_and_cancelling(shared):
    added = shared.post("tickets", {"title": "Fix the Login", "writes": ["src/login/**"]}, 201)
    assert added["ids"] == ["fix-the-login"]
    shared.send("PATCH", "tickets/FIX-the-login", json={"body": "Soon.", "priority": 2})
    shown = shared.repo.json("show", "fix-the-login")
    assert (shown["body"], shown["priority"], shown["writes"]) == ("Soon.", 2, ["src/login/**"])
    assert shared.get("tickets/fix-the-login") == shown
    shared.post("tickets/fix-the-login/cancel")
    assert shared.state("fix-the-login") == "cancelled"


def test_a_list_is_added_whole_or_not_at_all(shared):
    error = shared.post("tickets", [{"title": "Half"}, {"title": "Other half", "after": ["nowhere"]}], 400)["error"]
    assert "no such ticket" in error["cause"]
    assert shared.get("tickets", q="half")["total"] == 0


def test_errors_say_what_is_wrong_with_a_fitting_status(shared):
    shared.add({"title": "Plain"})
    for method, path, body, status, words in [
        ("GET", "tickets/plaim", None, 404, "Did you mean plain?"),
        ("GET", "tickets/plain/attempts/000001-write/log", None, 404, "has no attempt"),
        ("GET", "nothing", None, 404, "There is no GET"),
        ("DELETE", "tickets/plain", None, 405, "There is no DELETE"),
        ("GET", "tickets?limt=1", None, 400, "Did you mean limit?"),
        ("GET", "tickets?limit=0", None, 400, "limit"),
        ("GET", "tickets?state=sleeping", None, 400, "state"),
        ("POST", "tickets", b"{", 400, "body"),
        ("POST", "tickets", b'{"title": "\xff"}', 400, "body"),
        ("POST", "tickets", b'{"title": "a", "write": []}', 400, "unknown field `write`"),
        ("PATCH", "tickets/plain", b"{}", 400, "Say what to change"),
        ("POST", "tickets/plain/takeover", None, 400, "verb"),
        ("POST", "tickets/plain/approve", None, 400, "nothing to approve"),
        ("POST", "engine/pause", None, 409, "No engine is running"),
    ]:
        error = shared.send(method, path, status, content=body)["error"]
        assert words in error["cause"] and set(error) == {"kind", "cause", "hints"}, path


def test_pages_cover_every_ticket_once_with_the_reasons_of_status(shared):
    shared.add(*({"title": f"Paged {n}", "writes": [f"part{n % 5}"], "priority": n % 3} for n in range(25)))
    rows, offset = [], 0
    while offset is not None:
        page = shared.get("tickets", q="PAGED", state="queued", offset=offset, limit=10)
        rows, offset = rows + page["tickets"], page["next_offset"]
    whole = [row for row in shared.get("status")["tickets"] if row["id"].startswith("paged")]
    assert page["total"] == len(whole) == 25
    assert [{key: row[key] for key in whole[0]} for row in rows] == whole


def test_requests_at_once_lose_nothing(shared):
    def add_and_read(number):
        return shared.get(f"tickets/{shared.add({'title': f'Crowd {number}'})['ids'][0]}")["title"]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(add_and_read, range(24))) == [f"Crowd {number}" for number in range(24)]
    assert sum(row["id"].startswith("crowd") for row in shared.repo.json("status")["tickets"]) == 24


def test_the_board_is_bounded_and_the_graph_has_depths(api):
    chain = [{"id": "a"}, {"id": "b", "after": ["a"]}, {"id": "c", "after": ["a", "b"]}]
    api.add(*({"title": f"Lone {n}"} for n in range(400)), *({"title": "Linked", **each} for each in chain))
    api.post("tickets/a/cancel")
    board = api.get("board", limit=3)
    claim = board["stages"][0]
    assert (claim["name"], claim["total"], len(claim["tickets"])) == ("claim", 400, 3)
    assert (board["counts"]["queued"], board["counts"]["needs_person"]) == (400, 2)
    assert "which was cancelled" in board["needs_person"][0]["reason"]
    assert "runs alone" in api.get("tickets/lone-399")["reason"]
    graph = api.get("graph", limit=4)
    assert {node["id"]: node["depth"] for node in graph["nodes"]} == {"a": 0, "lone-0": 0, "b": 1, "c": 2}
    assert [(edge["source"], edge["target"]) for edge in graph["edges"]] == [("a", "b"), ("a", "c"), ("b", "c")]
    assert (graph["total"], graph["truncated"]) == (403, True)


def test_a_server_sees_settings_and_state_that_come_after_it(repo):
    with serving(repo) as api:
        assert api.get("board")["counts"]["queued"] == 0
        assert api.get("timeline")["lanes"] == []
        repo.configure(slots=7)
        repo.add("a")
        board = api.get("board")
        assert (board["slots"]["total"], board["counts"]["queued"]) == (7, 1)
        (repo.root / "towpath.toml").write_text("slots = ")
        assert "not valid TOML" in api.get("board", 400)["error"]["cause"]
