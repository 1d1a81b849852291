"""Examines [temporal]. It sends no API key and no certificate: a cloned repository's settings could name any host."""

import socket
from collections.abc import Iterator

from towpath.engine import executors
from towpath.model.problem import Problem
from towpath.operations.doctor_patient import Note, Patient


def server(patient: Patient) -> Iterator[Note]:
    if (temporal := patient.settings.temporal) is None:
        return
    host, _, port = temporal.address.rpartition(":")
    try:
        executors.require_temporal()
        socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    except Problem as problem:
        yield Note("problem", problem.cause, 'pip install ".[temporal]"')
    except (OSError, UnicodeError) as error:
        yield Note("problem", f"Nothing answers at {temporal.address}: {error}.", "temporal server start-dev")
    else:
        yield Note("ok", f"{temporal.address} takes connections. `towpath run` tries the login.")
