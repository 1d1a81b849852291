"""A test repository's `towpath serve` and `towpath mcp`, with a client for each."""

import json
import subprocess
from contextlib import asynccontextmanager, contextmanager

import httpx2
from mcp import Client, StdioServerParameters
from support.repo import TOWPATH


class Api:
    def __init__(self, link, process=None):
        self.process = process
        self.address, self.token = link.split("/#token=")
        self.headers = {"Authorization": f"Bearer {self.token}"}
        self.http = httpx2.Client(base_url=f"{self.address}/api/v1/", headers=self.headers, timeout=90, trust_env=False)

    def send(self, method, path, expect=200, **options):
        response = self.http.request(method, path, **options)
        assert response.status_code == expect, response.text
        return response.json()

    def get(self, path, expect=200, **params):
        return self.send("GET", path, expect, params=params)

    def post(self, path, body=None, expect=200):
        return self.send("POST", path, expect, json=body)

    def add(self, *tickets):
        return self.post("tickets", list(tickets), 201)

    def state(self, name):
        return self.get(f"tickets/{name}")["state"]

    @contextmanager
    def events(self, headers=None, **params):
        """The stream's events as (id, data), once the server is listening."""
        with self.http.stream("GET", "events", params=params, headers=headers) as response:
            assert response.headers["content-type"].startswith("text/event-stream")
            lines = response.iter_lines()
            assert next(lines).startswith("retry:")
            yield _parsed(lines)


def _parsed(lines):
    for line in lines:
        if line.startswith("id: "):
            number = int(line[4:])
        elif line.startswith("data: "):
            yield number, json.loads(line[6:])


@contextmanager
def serving(repo, *args, env=None):
    command, env = [TOWPATH, "serve", *args], {**repo.env, **(env or {})}
    with (
        (repo.out / "server-output").open("ab") as remarks,
        subprocess.Popen(command, cwd=repo.root, env=env, stdout=subprocess.PIPE, stderr=remarks, text=True) as process,
    ):
        try:
            api = Api(process.stdout.readline().strip(), process)
            with api.http:
                yield api
        finally:
            process.terminate()
    assert "Traceback" not in repo.read("server-output"), repo.read("server-output")


@asynccontextmanager
async def mcp_client(repo, *args, cwd=None):
    server = StdioServerParameters(command=TOWPATH, args=["mcp", *args], cwd=cwd or repo.root, env=repo.env)
    async with Client(server) as client:
        yield client


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content
