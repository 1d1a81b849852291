import threading

from api.clients import Api

from towpath.api import server, stream
from towpath.commands.views import events


def test_the_stream_carries_another_process_s_changes_and_resumes(shared):
    shared.add({"title": "Before"})
    with shared.events() as news:
        shared.repo.add("a")
        number, event = next(news)
    assert (event["id"], event["kind"], event["ticket"]) == (number, "added", "a")
    shared.add({"title": "b"}, {"title": "c"})
    with shared.events(after=number) as news:
        assert [next(news)[1]["ticket"] for _ in range(2)] == ["b", "c"]
    with shared.events({"Last-Event-ID": str(number + 1)}, after=number) as news:
        assert next(news)[1]["ticket"] == "c"


def test_a_long_backlog_comes_whole_and_in_order(shared):
    start = shared.get("board")["last_event"]
    names = shared.add(*({"title": f"Many {n}"} for n in range(700)))["ids"]
    with shared.events(after=start) as news:
        assert [next(news)[1]["ticket"] for _ in names] == names


def test_a_cursor_from_a_deleted_history_goes_on_from_now(shared):
    with shared.events(after=10**9) as news:
        shared.add({"title": "Later"})
        assert next(news)[1]["ticket"] == "later"


def test_the_bell_wakes_a_stream_and_the_server_s_end_ends_it(repo, monkeypatch):
    monkeypatch.setattr(stream, "HEARTBEAT", 3600)  # so that only the bell can wake it
    has_looked, since = threading.Event(), events.since
    monkeypatch.setattr(events, "since", lambda *args: (since(*args), has_looked.set())[0])
    serving = server.in_background(repo.root)
    with Api(serving.__enter__()).events() as news:
        assert has_looked.wait(60)
        repo.add("a")
        assert next(news)[1]["ticket"] == "a"
        serving.__exit__(None, None, None)
        assert list(news) == []
    assert list((repo.root / ".git/towpath/listeners").iterdir()) == []


def test_a_quiet_stream_has_heartbeats(repo, monkeypatch):
    monkeypatch.setattr(stream, "HEARTBEAT", 0.01)
    with server.in_background(repo.root) as link, Api(link).http.stream("GET", "events") as response:
        assert ": heartbeat" in response.iter_lines()
