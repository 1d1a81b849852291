"""Temporal's development server has neither TLS nor logins, so a proxy in front of it demands both."""

import asyncio
import ssl
import threading
from contextlib import contextmanager, suppress

import hpack
import pytest
from support import fakes
from support.workers import free_port
from temporalio.client import Client

pytestmark = pytest.mark.temporal

_PREFACE, _HEADERS = 24, 1
CERTIFICATES = """
key="-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
openssl req -x509 $key -keyout ca.key -out ca.pem -subj /CN=authority
for who in server client; do
  openssl req -x509 $key -keyout $who.key -out $who.pem -subj /CN=$who -CA ca.pem -CAkey ca.key \\
    -addext subjectAltName=DNS:temporal.test -addext basicConstraints=CA:false
done
"""


class Proxy:
    def __init__(self, folder, port, key):
        self.address = f"127.0.0.1:{free_port()}"
        self._behind, self._key = port, key
        self._tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=folder / "ca.pem")
        self._tls.load_cert_chain(folder / "server.pem", folder / "server.key")
        self._tls.verify_mode = ssl.CERT_REQUIRED
        self._tls.set_alpn_protocols(["h2"])

    async def _up(self, reader, writer):
        headers = hpack.Decoder()
        writer.write(await reader.readexactly(_PREFACE))
        while head := await reader.readexactly(9):
            body = await reader.readexactly(int.from_bytes(head[:3]))
            if head[3] == _HEADERS and dict(headers.decode(body)).get("authorization") != f"Bearer {self._key}":
                return
            writer.write(head + body)

    async def _down(self, reader, writer):
        while data := await reader.read(65536):
            writer.write(data)

    async def _serve(self, reader, writer):
        back_reader, back_writer = await asyncio.open_connection("127.0.0.1", self._behind)
        down = asyncio.create_task(self._down(back_reader, writer))
        with suppress(OSError, EOFError):
            await self._up(reader, back_writer)
        down.cancel()
        writer.close()
        back_writer.close()

    @contextmanager
    def running(self):
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self._serve, *self.address.split(":"), ssl=self._tls))
        threading.Thread(target=loop.run_forever, daemon=True).start()
        yield self
        loop.call_soon_threadsafe(server.close)


async def histories(pool):
    client, stored = await Client.connect(pool.server.address), b""
    async for run in client.list_workflows(f"TaskQueue = '{pool.queue}'"):
        history = await client.get_workflow_handle(run.id).fetch_history()
        stored += b"".join(event.SerializeToString() for event in history.events)
    return stored


def test_tls_and_an_api_key_are_used_and_no_credential_passes_through_temporal(repo, pool):
    repo.sh(CERTIFICATES, cwd=repo.out)
    api_key, workers_key, engines_key, written_key = (fakes.drawn(24) for _ in range(4))
    files = {"tls_ca": "ca.pem", "tls_cert": "client.pem", "tls_key": "client.key"}
    tls = {name: str(repo.out / file) for name, file in files.items()} | {"tls_server_name": "temporal.test"}
    agent = repo.agent('env >"$OUT/env"; echo "My key is $MODEL_API_KEY"; echo a >a.txt', "telltale")
    agent["env"] = {"LEVEL": "high", "OTHER_API_KEY": written_key}
    with Proxy(repo.out, pool.server.port, api_key).running() as proxy:
        options = [f"--{name.replace('_', '-')}={value}" for name, value in tls.items()]
        env = {"TEMPORAL_API_KEY": api_key, "MODEL_API_KEY": workers_key}
        pool.worker(options=["--temporal", proxy.address, *options], env=env)
        repo.add("a")
        for wrong in ({}, {**tls, "tls_cert": "", "tls_key": ""}, {**tls, "tls_server_name": "other.test"}):
            repo.configure(temporal=pool.settings(address=proxy.address, **wrong))
            assert "Cannot reach Temporal" in repo.run(expect=2, env={"TEMPORAL_API_KEY": api_key}).stderr
        repo.configure(agents={"agent": agent}, temporal=pool.settings(address=proxy.address, **tls))
        assert "Cannot reach Temporal" in repo.run(expect=2, env={"TEMPORAL_API_KEY": "wrong"}).stderr
        repo.run(env={"TEMPORAL_API_KEY": api_key, "MODEL_API_KEY": engines_key})
    assert repo.landed() == ["a"]
    seen = repo.read("env")
    assert workers_key in seen and "LEVEL=high" in seen
    assert not any(key in seen for key in (api_key, engines_key, written_key))
    stored = asyncio.run(histories(pool))
    assert b"My key is [redacted]" in stored
    assert not any(key.encode() in stored for key in (workers_key, engines_key, written_key))
