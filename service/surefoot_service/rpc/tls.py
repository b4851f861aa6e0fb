"""The server's certificate, and what a robot needs in order to trust it."""

import ipaddress
import json
import socket
import ssl
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

import certifi
import filelock
import grpc
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from surefoot_service.files import private_file
from surefoot_service.store import Store, default_database

# Robots check this name rather than the server's address, which is then free to change.
OWN_NAME = "surefoot"
# A robot without a clock battery wakes up in 1970. The end is RFC 5280's date for "never expires".
_VALID_FROM = datetime(1960, 1, 1, tzinfo=UTC)
_VALID_UNTIL = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)


def tls_folder(store: Store) -> Path:
    """Beside a SQLite file; with PostgreSQL, in the user's data folder. A copy of the database never holds the key."""
    return Path(f"{store.file}.tls") if store.file else Path(default_database()).with_name("tls")


@dataclass(frozen=True)
class Trust:
    """The public half of a credentials file."""

    address: str
    certificate: str | None  # None: a public authority vouches for the server
    server_name: str

    def publish(self, folder: Path) -> None:
        """Record how the server can be reached, for the commands that run beside it."""
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with private_file(folder / "trust.json", replace=True) as file:
            file.write_text(json.dumps(asdict(self)))

    @classmethod
    def published(cls, folder: Path) -> "Trust | None":
        file = folder / "trust.json"
        return cls(**json.loads(file.read_bytes())) if file.exists() else None


@dataclass(frozen=True)
class Identity:
    """PEM files of a certificate, followed by its chain, and of its key. They may be one file."""

    certificate: Path
    key: Path

    @classmethod
    def own(cls, folder: Path) -> "Identity":
        """The self-signed identity kept in this folder, made on first use."""
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        identity = folder / "identity.pem"
        with filelock.FileLock(folder / "lock"):
            if not identity.exists():
                with private_file(identity, replace=False) as file:
                    file.write_bytes(_self_signed())
        return cls(identity, identity)

    def server_credentials(self) -> grpc.ServerCredentials:
        """Raises ValueError, with the cause, unless a server can use these files. gRPC would only fail to bind."""
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.certificate, self.key, password="")
        except OSError as error:
            raise ValueError(
                f"cannot use the certificate {self.certificate} with the key {self.key} ({error.strerror}): "
                "give readable PEM files that belong together, and a key without a passphrase"
            ) from None
        self.trust("")
        return grpc.ssl_server_credentials([(self.key.read_bytes(), self.certificate.read_bytes())])

    def trust(self, address: str) -> Trust:
        """Trust the root that ends the chain, if it is there, so that a renewed certificate needs no new files."""
        chain = x509.load_pem_x509_certificates(self.certificate.read_bytes())
        last, name = chain[-1], self._first_name(chain[0])
        if last.issuer == last.subject:
            return Trust(address, last.public_bytes(serialization.Encoding.PEM).decode(), name)
        public_roots = ssl.create_default_context(cafile=certifi.where()).get_ca_certs(binary_form=True)
        if any(last.issuer.public_bytes() in root for root in public_roots):
            return Trust(address, None, name)
        raise ValueError(
            f"robots could not check the certificate {self.certificate}: append to it the certificate of its issuer, "
            f"{last.issuer.rfc4514_string()!r}, and so on up to the root"
        )

    def _first_name(self, certificate: x509.Certificate) -> str:
        for extension in certificate.extensions:
            if isinstance(extension.value, x509.SubjectAlternativeName):
                for name in extension.value:
                    if isinstance(name, x509.DNSName | x509.IPAddress):
                        return str(name.value).replace("*", OWN_NAME)
        for attribute in certificate.subject.get_attributes_for_oid(NameOID.COMMON_NAME):
            return str(attribute.value)
        raise ValueError(f"the certificate {self.certificate} names no host: give it a subjectAltName")


def _self_signed() -> bytes:
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, OWN_NAME)])
    # All but the first are for browsers, which cannot be told to expect another name.
    hosts = dict.fromkeys([OWN_NAME, "localhost", socket.gethostname()])
    names: list[x509.GeneralName] = [x509.DNSName(host) for host in hosts if host.isascii()]
    names.append(x509.IPAddress(ipaddress.ip_address("127.0.0.1")))
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(_VALID_FROM)
        .not_valid_after(_VALID_UNTIL)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem) + private
