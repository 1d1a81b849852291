"""The real programs' tests cannot go missing from CI, and do not strand later tests without a network."""

import socket

import pytest
from support.real_agents import only_loopback, require


@pytest.mark.parametrize(("ci", "ending"), [("true", pytest.fail.Exception), ("", pytest.skip.Exception)])
def test_a_missing_program_skips_except_in_ci(monkeypatch, ci, ending):
    monkeypatch.setenv("CI", ci)

    with pytest.raises((pytest.fail.Exception, pytest.skip.Exception), match="no such program") as raised:
        require(False, "no such program")

    assert raised.type is ending


def test_the_network_is_given_back():
    with socket.create_server(("127.0.0.1", 0)) as server:
        with only_loopback(), socket.create_server(("127.0.0.1", 0)) as inner, socket.socket() as client:
            assert client.connect_ex(inner.getsockname()) == 0

        with socket.socket() as client:
            assert client.connect_ex(server.getsockname()) == 0
