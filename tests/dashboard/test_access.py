"""Who may listen, read and change."""

import json
import ssl
from contextlib import contextmanager
from dataclasses import asdict

import httpx
import pytest

import surefoot
from surefoot_apps.dashboard import Dashboard
from surefoot_service.rpc.auth import revoke_token
from tests.dashboard.support import TABS, new_study, text_of
from tests.lab.support import new_credentials


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example:7742"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_other_sites_can_neither_read_nor_change(web, client, headers):
    trial = new_study(client).suggest()
    if "Host" in headers:
        headers = headers | {"Origin": f"http://{headers['Host']}"}
    address = f"/studies/{trial.study.id}/trials/1"
    assert web.get(address, headers=headers).status_code == 403
    assert web.post(f"{address}/abandon", headers=headers).status_code == 403
    assert trial.study.trial(1).state == "running"


def test_a_link_from_another_site_opens_but_a_change_needs_an_origin(dashboard):
    followed = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    page = httpx.get(dashboard.url, headers=followed, trust_env=False)
    assert page.status_code == 200
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    assert httpx.post(f"{dashboard.url}/studies/x/trials/1/abandon", trust_env=False).status_code == 403


def test_a_huge_form_is_refused(web):
    assert web.post("/studies/x/trials/1/report", data={"notes": "x" * (1 << 20)}).status_code == 413


def test_failures_to_start_take_one_line(server, dashboard, tmp_path):
    taken = int(dashboard.url.rpartition(":")[2])
    missing = tmp_path / "missing.pem"
    for options, cause in [
        ({"port": taken}, "already in use"),
        ({"host": "0.0.0.0"}, "needs a TLS certificate"),
        ({"port": 0, "tls": (missing, missing)}, "missing.pem"),
    ]:
        with pytest.raises(surefoot.Error, match=rf"^[^\n]*{cause}[^\n]*$"), Dashboard(server.address, **options):
            pass


@contextmanager
def behind_login(address, credentials, identity):
    with Dashboard(address, port=0, credentials=credentials, tls=(identity.certificate, identity.key)) as dashboard:
        trusted = ssl.create_default_context(cafile=identity.certificate)
        headers = {"Origin": dashboard.url}
        with httpx.Client(base_url=dashboard.url, headers=headers, verify=trusted, trust_env=False) as web:
            yield web


@pytest.fixture(scope="module")
def admin(secure_server):
    credentials = new_credentials(secure_server, "owner", "admin")
    with surefoot.connect(secure_server.address, credentials=credentials) as client:
        yield client, credentials


@pytest.fixture(scope="module")
def secure_web(secure_server, admin):
    """The dashboard holds an admin's token, which must never serve a visitor."""
    with behind_login(secure_server.address, admin[1], secure_server.identity) as web:
        yield web


def test_nothing_shows_before_signing_in(secure_web, admin):
    study = new_study(admin[0], "secret gait")
    secure_web.post("/login", data={"token": admin[1].token})
    addresses = ["/", f"/compare?study={study.id}", *(f"/studies/{study.id}{tab}" for tab in [*TABS, "/trials.csv"])]
    assert all(secure_web.get(address).status_code == 200 for address in addresses)
    secure_web.post("/logout")
    for address in addresses:
        page = secure_web.get(address)
        assert page.status_code == 401
        assert "Sign in" in text_of(page) and "secret gait" not in page.text
    for token in ["", "made-up", "é", "{broken"]:
        assert secure_web.post("/login", data={"token": token}).status_code == 401


@pytest.mark.parametrize(
    ("role", "reports", "excludes"), [("read-only", 403, 403), ("worker", 204, 403), ("admin", 204, 204)]
)
def test_the_visitors_role_holds_until_it_is_revoked(secure_web, secure_server, admin, role, reports, excludes):
    credentials = new_credentials(secure_server, role, role)
    signed_in = secure_web.post("/login", files={"file": json.dumps(asdict(credentials)).encode()})
    assert {"secure", "httponly", "samesite=lax"} <= set(signed_in.headers["set-cookie"].lower().split("; "))
    study = new_study(admin[0])
    address = f"/studies/{study.id}/trials/{study.suggest().id}"
    page = secure_web.get(address)
    assert page.status_code == 200 and credentials.token not in page.text
    assert secure_web.post(f"{address}/report", data={"metric.0.speed": "1"}).status_code == reports
    assert secure_web.post(f"{address}/exclude").status_code == excludes
    with secure_server.store.writing() as db:
        revoke_token(db, role)
    assert secure_web.get(address, headers={"If-None-Match": page.headers["etag"]}).status_code == 401


def test_a_service_that_checks_no_tokens_is_not_opened_to_the_network(server, secure_server):
    with behind_login(server.address, None, secure_server.identity) as web:
        assert web.post("/login", data={"token": "made-up"}).status_code == 403
        cookie = f"__Host-surefoot-{web.base_url.port}=made-up"
        assert web.get("/", headers={"Cookie": cookie}).status_code == 403
