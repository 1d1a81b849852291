"""Connects to Temporal, for the engine and for a worker."""

import os
from pathlib import Path

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.runtime import LoggingConfig, Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode, TLSConfig

from towpath.model import Temporal, UserError, one_line

API_KEY = "TEMPORAL_API_KEY"
_QUIET = Runtime(telemetry=TelemetryConfig(logging=LoggingConfig(filter="off")))  # an outage is told in our own words


class TemporalDown(UserError):
    """It may pass, so whoever has work in flight waits."""


def _pem(folder: Path, name: str) -> bytes | None:
    path = folder / os.path.expanduser(name)
    try:
        return path.read_bytes() if name else None
    except OSError as error:
        raise UserError(f"Cannot read {path}, which TLS needs: {error.strerror}.") from None


def _tls(temporal: Temporal, folder: Path, has_key: bool) -> TLSConfig | bool:
    named = (temporal.tls_ca, temporal.tls_cert, temporal.tls_key)
    if bool(temporal.tls_cert) != bool(temporal.tls_key):
        raise UserError("A TLS certificate and its key go together, and only one is given.")
    if temporal.tls is False or not (temporal.tls or has_key or any(named) or temporal.tls_server_name):
        return False
    authority, certificate, key = (_pem(folder, name) for name in named)
    name = temporal.tls_server_name or None
    return TLSConfig(server_root_ca_cert=authority, domain=name, client_cert=certificate, client_private_key=key)


def describe(error: Exception) -> str:
    key = os.environ.get(API_KEY, "").strip()
    said = one_line(error.cause if isinstance(error, UserError) else str(error).replace(key or "\0", "…"), 300)
    return "Nothing listens there." if "onnection refused" in said else said


async def connect(temporal: Temporal, folder: Path, identity: str) -> Client:
    """Relative paths are from `folder`."""
    key = os.environ.get(API_KEY, "").strip() or None
    tls = _tls(temporal, folder, bool(key))
    try:
        client = await Client.connect(
            temporal.address, namespace=temporal.namespace, api_key=key, tls=tls, identity=identity, runtime=_QUIET
        )
        await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=temporal.namespace))
    except (RuntimeError, ValueError, RPCError) as error:
        if isinstance(error, RPCError) and error.status == RPCStatusCode.NOT_FOUND:
            raise UserError(f"Temporal at {temporal.address} has no namespace {temporal.namespace}.") from None
        raise TemporalDown(
            f"Cannot reach Temporal at {temporal.address}, {'with' if tls else 'without'} TLS: {describe(error)}",
            f"Check the address, the TLS files and {API_KEY}, or start a server:  temporal server start-dev",
        ) from None
    return client
