import http.client
import subprocess
import sys

import httpx2
import pytest
from api.clients import Api, serving
from support.repo import TOWPATH, until

from towpath.api import guard, server
from towpath.api.routes import ROUTES


def ask(api, path="/api/v1/status", method="GET", **headers):
    return httpx2.request(method, api.address + path, headers=headers, trust_env=False)


def test_every_route_needs_the_token(shared):
    paths = [(route.method, route.path) for route in ROUTES]
    with httpx2.Client(base_url=shared.address, trust_env=False) as stranger:
        for method, path in (*paths, ("GET", "/api/v1/events"), ("GET", "/api/v1/openapi.json")):
            response = stranger.request(method, path)
            assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer"), path
            assert response.json()["error"]["kind"] == "refused"


def test_only_the_whole_token_in_the_header_will_do(shared):
    for wrong in (f"Bearer {shared.token[:-1]}", f"Basic {shared.token}", shared.token, "Bearer", b"Bearer \xe9"):
        assert ask(shared, Authorization=wrong).status_code == 401
    assert ask(shared, f"/api/v1/status?token={shared.token}").status_code == 401
    assert ask(shared, Authorization=f"bearer {shared.token}").status_code == 200


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example", "other.example@localhost", "[::1"])
def test_another_name_is_refused_even_with_the_token(shared, host):
    assert ask(shared, Host=host, **shared.headers).status_code == 403
    assert ask(shared, "/", Host=host).status_code == 403


def test_only_its_own_page_may_call_it(shared):
    for origin in ("http://other.example", "null", "http://127.0.0.1:1"):
        response = ask(shared, Origin=origin, **shared.headers)
        assert response.status_code == 403
        assert "access-control-allow-origin" not in response.headers
    assert ask(shared, Origin=shared.address, **shared.headers).status_code == 200
    tunnelled = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert ask(shared, **tunnelled, **shared.headers).status_code == 200


def test_a_large_request_is_refused_whether_or_not_it_says_its_size(shared):
    connection = http.client.HTTPConnection(shared.address.removeprefix("http://"))
    connection.request("POST", "/api/v1/tickets", headers={**shared.headers, "Content-Length": guard.MOST_BYTES + 1})
    assert connection.getresponse().status == 413
    connection.close()
    shared.send("POST", "tickets", 413, content=iter([b" " * guard.MOST_BYTES, b" "]))


def test_the_token_is_in_no_file(shared):
    shared.add({"title": "Make the state"})
    files = [path for path in shared.repo.folder.rglob("*") if path.is_file()]
    assert any(path.name == "state.db" for path in files)
    assert [path for path in files if shared.token.encode() in path.read_bytes()] == []


def test_a_taken_port_and_an_unfit_token_are_explained(shared):
    port = shared.address.rsplit(":", 1)[1]
    assert f"Port {port} is taken" in shared.repo.cli("serve", "--port", port, expect=2).stderr
    assert "TOWPATH_TOKEN" in shared.repo.cli("serve", env={"TOWPATH_TOKEN": "two words"}, expect=2).stderr


def test_the_browser_gets_a_path_that_leads_to_the_token_once(repo):
    browser = repo.script("browser", '#!/bin/sh\necho "$1" >"$OUT/opened"\n')
    env = {"BROWSER": browser, "TOWPATH_TOKEN": "my-own-token"}
    with serving(repo, "--open", "--allow-host", "box.example", env=env) as api:
        path = until(lambda: repo.read("opened")).strip().removeprefix(api.address)
        assert api.token == "my-own-token" and api.token not in path
        assert ask(api, "/open/guess").headers["location"] == "/"
        assert [ask(api, path).headers["location"] for _ in range(2)] == ["/#token=my-own-token", "/"]
        assert ask(api, Host="box.example", **api.headers).status_code == 200
    assert api.process.returncode == 0


def test_an_agent_cannot_start_a_server_of_its_own(repo):
    repo.configure(f'{TOWPATH} serve 2>"$OUT/said"; echo $? >"$T.txt"')
    repo.add("a")
    repo.run()
    assert repo.on_main("a.txt") == "2"
    assert "Only a person can start the server" in repo.read("said")


def test_the_page_needs_no_token_and_nothing_beside_it_is_served(repo, tmp_path, monkeypatch):
    (tmp_path / "page").mkdir()
    for name in ("page/index.html", "page/main.js", "private.js"):
        (tmp_path / name).write_text(name)
    monkeypatch.setattr("towpath.api.page.COCKPIT", tmp_path / "page")
    with server.in_background(repo.root) as link:
        api = Api(link)
        page, script = ask(api, "/"), ask(api, "/static/main.js")
        for path in ("..%2Fprivate.js", f"{tmp_path}/private.js", "%00"):
            assert ask(api, f"/static/{path}").status_code == 404
    assert (page.text, script.text) == ("page/index.html", "page/main.js")
    assert script.headers["content-type"].startswith("text/javascript")
    policy = page.headers["content-security-policy"]
    assert "default-src 'self'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    with pytest.raises(httpx2.ConnectError):
        ask(api, "/")


def test_listing_the_commands_loads_no_server():
    code = "import sys, towpath.cli.serve; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "click" in loaded and not {"starlette", "uvicorn", "mcp", "asyncio"} & set(loaded)
