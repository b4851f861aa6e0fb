"""The server's own certificate, and the user's."""

import stat
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import surefoot
from surefoot_service.rpc.tls import Identity
from surefoot_service.server import Server, StartupError
from tests.lab.support import new_credentials

PEM = serialization.Encoding.PEM


class Authority:
    """A lab's own certificate authority."""

    def __init__(self):
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.root = self._sign("lab", self.key, x509.BasicConstraints(ca=True, path_length=None))

    def _sign(self, name, key, extension):
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={each}") for each in ("lab", name))
        now, day = datetime.now(UTC), timedelta(1)
        builder = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        return builder.add_extension(extension, critical=False).sign(self.key, hashes.SHA256()).public_bytes(PEM)

    def issue(self, folder, name="tuning.lab.test", with_root=True, passphrase=None):
        key = ec.generate_private_key(ec.SECP256R1())
        leaf = self._sign(name, key, x509.SubjectAlternativeName([x509.DNSName(name)]))
        cipher = serialization.BestAvailableEncryption(passphrase) if passphrase else serialization.NoEncryption()
        (folder / "certificate.pem").write_bytes(leaf + (self.root if with_root else b""))
        (folder / "key.pem").write_bytes(key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, cipher))
        return {"certificate": folder / "certificate.pem", "key": folder / "key.pem"}


def start(folder, **options):
    return Server(str(folder / "lab.db"), port=0, ray="off", **options)


def studies(server, credentials):
    with surefoot.connect(server.address, credentials=credentials, timeout=0) as client:
        return list(client.studies())


def test_credentials_outlive_a_restart_on_another_port(tmp_path):
    with start(tmp_path, secure=True) as server:
        credentials = new_credentials(server, "dog-1")
        assert stat.S_IMODE(server.identity.key.stat().st_mode) == 0o600
    assert "PRIVATE" not in credentials.certificate
    with start(tmp_path, secure=True) as server:
        assert studies(server, credentials) == []


def test_a_robot_does_not_trust_another_server(tmp_path):
    other = Identity.own(tmp_path / "other").trust("")
    with start(tmp_path, secure=True) as server, pytest.raises(surefoot.Unavailable):
        studies(server, replace(new_credentials(server, "dog-1"), certificate=other.certificate))


@pytest.mark.parametrize("name", ["tuning.lab.test", "*.lab.test"])
def test_credentials_outlive_the_renewal_of_a_labs_certificate(tmp_path, name):
    authority = Authority()
    with start(tmp_path, **authority.issue(tmp_path, name)) as server:
        credentials = new_credentials(server, "dog-1")
    with start(tmp_path, **authority.issue(tmp_path, name)) as server:
        assert studies(server, credentials) == []


def test_a_private_certificate_without_its_root_is_refused(tmp_path):
    with pytest.raises(StartupError, match="certificate of its issuer, 'CN=lab'"):
        start(tmp_path, **Authority().issue(tmp_path, with_root=False))


def test_a_public_authority_needs_no_certificate_in_the_credentials(tmp_path, monkeypatch):
    authority = Authority()
    (tmp_path / "roots.pem").write_bytes(authority.root)
    monkeypatch.setattr("certifi.where", lambda: str(tmp_path / "roots.pem"))
    with start(tmp_path, **authority.issue(tmp_path, with_root=False)) as server:
        credentials = new_credentials(server, "dog-1")
    assert (credentials.certificate, credentials.server_name) == (None, "tuning.lab.test")


@pytest.mark.parametrize("fault", ["missing", "garbage", "another key", "passphrase"])
def test_an_unusable_certificate_is_named(tmp_path, fault):
    files = Authority().issue(tmp_path, passphrase=b"secret" if fault == "passphrase" else None)
    if fault == "missing":
        files["certificate"].unlink()
    elif fault == "garbage":
        files["certificate"].write_text("hello")
    elif fault == "another key":
        files["key"] = Identity.own(tmp_path / "other").key
    with pytest.raises(StartupError, match=r"cannot use the certificate .*certificate\.pem"):
        start(tmp_path, **files)


def test_contradictory_options_are_refused(tmp_path):
    files = Authority().issue(tmp_path)
    with pytest.raises(StartupError, match="--insecure"):
        start(tmp_path, secure=False, **files)
    with pytest.raises(StartupError, match="--key"):
        start(tmp_path, key=files["key"])
