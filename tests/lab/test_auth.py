"""Every call, over TLS, with no token, a wrong one, a revoked one, and one of each role."""

import logging
import re
import threading
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

import surefoot
from surefoot_service.rpc.auth import revoke_token
from surefoot_service.rpc.calls import SERVICE
from surefoot_service.server import Server
from tests.lab.support import new_credentials, new_study, run_trials

ROLES = ["read-only", "worker", "admin"]
CONTRACT = (files("surefoot_api.v1") / "surefoot.proto").read_text()
PROMISED_ROLE = {call: role for role, call in re.findall(r"\(([a-z-]+)\)\n\s*rpc (\w+)", CONTRACT)}


@pytest.fixture(scope="module")
def server(database):
    with Server(database, port=0, ray="off", secure=True) as server:
        yield server


@pytest.fixture(scope="module")
def secrets(server):
    made = {role: new_credentials(server, role, role).token for role in ROLES}
    made["revoked"] = new_credentials(server, "stolen", "admin").token
    with server.store.writing() as db:
        revoke_token(db, "stolen")
    return made


@pytest.fixture(scope="module")
def channel(server):
    trusted = grpc.ssl_channel_credentials(server.trust.certificate.encode())
    with grpc.secure_channel(server.address, trusted, [("grpc.enable_http_proxy", 0)]) as channel:
        yield channel


def bearer(secret):
    return [("authorization", f"Bearer {secret}")]


def status(channel, call, metadata):
    return channel.unary_unary(f"/{SERVICE.full_name}/{call}").future(b"", metadata=metadata, timeout=30).code()


@pytest.mark.parametrize("call", SERVICE.methods_by_name)
def test_a_call_needs_the_role_that_the_contract_names(channel, secrets, call):
    for metadata in (None, bearer(""), bearer("guess"), bearer(secrets["revoked"]), bearer(secrets["admin"][:-1])):
        assert status(channel, call, metadata) == grpc.StatusCode.UNAUTHENTICATED
    weakest = ROLES.index(PROMISED_ROLE[call])
    for role in ROLES[:weakest]:
        assert status(channel, call, bearer(secrets[role])) == grpc.StatusCode.PERMISSION_DENIED
    for role in ROLES[weakest:]:
        reached_the_rules = (grpc.StatusCode.OK, grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.NOT_FOUND)
        assert status(channel, call, bearer(secrets[role])) in reached_the_rules


def test_health_is_open_but_reflection_needs_a_token(channel, secrets):
    answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    assert answer.status == answer.SERVING

    def reflect(metadata):
        request = reflection_pb2.ServerReflectionRequest(list_services="")
        return reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo(
            iter([request]), metadata=metadata
        )

    assert reflect(None).code() == grpc.StatusCode.UNAUTHENTICATED
    assert SERVICE.full_name in str(next(reflect(bearer(secrets["read-only"]))))


def test_a_stranger_is_refused_before_the_server_waits_for_a_request(channel):
    release = threading.Event()

    def stalled():
        release.wait()
        yield b""

    try:
        call = channel.stream_unary(f"/{SERVICE.full_name}/ListStudies").future(stalled(), timeout=30)
        assert call.code() == grpc.StatusCode.UNAUTHENTICATED
    finally:
        release.set()


def test_a_revocation_holds_on_a_connection_that_is_open(server):
    with surefoot.connect(credentials=new_credentials(server, "dog-1")) as client:
        study = new_study(client)
        run_trials(study, 2)
        with server.store.writing() as db:
            revoke_token(db, "dog-1")
        with pytest.raises(surefoot.Unauthenticated, match="'dog-1' was revoked"):
            study.suggest()


def test_a_client_without_tls_gets_nothing(server, secrets):
    credentials = surefoot.Credentials(server.address, secrets["admin"], tls=False)
    with surefoot.connect(credentials=credentials, timeout=0) as client, pytest.raises(surefoot.Unavailable):
        client.studies()


def test_no_secret_is_logged_or_stored(server, database, caplog):
    caplog.set_level(logging.DEBUG)
    admin = new_credentials(server, "ada", "admin")
    with surefoot.connect(credentials=admin) as client:
        study = new_study(client, "logged")
        study.pause()
    mistyped = replace(admin, token=admin.token + "x")
    with surefoot.connect(credentials=mistyped) as client, pytest.raises(surefoot.Unauthenticated) as refusal:
        client.studies()

    assert f"PauseStudy of study {study.id} by ada at " in caplog.text
    assert "UNAUTHENTICATED" in caplog.text
    assert admin.token not in caplog.text + str(refusal.value)
    stored = Path(database).read_bytes() + Path(f"{database}-wal").read_bytes()
    assert b"ada" in stored
    assert admin.token.encode() not in stored
    assert b"PRIVATE KEY" not in stored
