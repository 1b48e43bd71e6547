"""Leads a venue's real host names to loopback, with certificates that only the box believes."""

import os
import socket
import ssl
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import dnslib
import trustme
from cryptography import x509
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, pkcs12

from orderproof.fault_injection.box.files import OWN_FOLDER

LOOPBACK = "127.0.0.1"
_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_BUNDLES = (
    "/cacert.pem",
    "/ca-certificates.crt",
    "ca-bundle.crt",
    "ca-bundle.pem",
    "/ssl/cert.pem",
)
_SHORT_BUNDLE_BYTES = 50_000
_JAVA_PASSWORD = "changeit"
_MOST_NOTED = 100


class Authority:
    """It lasts for one search, and its key is never written where the user's files are."""

    def __init__(self) -> None:
        self._authority = trustme.CA(organization_name="orderproof")
        self.pem = self._authority.cert_pem.bytes()
        trusted = [
            pkcs12.PKCS12Certificate(x509.load_pem_x509_certificate(self.pem), b"orderproof")
        ]
        self._java_store = pkcs12.serialize_java_truststore(
            trusted, BestAvailableEncryption(_JAVA_PASSWORD.encode())
        )
        self._contexts: dict[str, ssl.SSLContext] = {}

    def server_context(self) -> ssl.SSLContext:
        def choose(connection: ssl.SSLObject | ssl.SSLSocket, name: str | None, _: object) -> None:
            connection.context = self._context_for(name or LOOPBACK)

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.sni_callback = choose
        return context

    def install(self) -> dict[str, str]:
        """Inside a box. Returns the variables that a program needs."""
        bundle, store = OWN_FOLDER / "authority.pem", OWN_FOLDER / "authority.p12"
        tempfile.tempdir = str(OWN_FOLDER)  # each certificate passes through a file
        bundle.write_bytes(self.pem)
        store.write_bytes(self._java_store)
        java = (
            f"-Djavax.net.ssl.trustStore={store} "
            f"-Djavax.net.ssl.trustStorePassword={_JAVA_PASSWORD}"
        )
        java = f"{os.environ.get('JAVA_TOOL_OPTIONS', '')} {java}".strip()
        return dict.fromkeys(_BUNDLE_VARIABLES, str(bundle)) | {"JAVA_TOOL_OPTIONS": java}

    def stand_in_for(self, path: str) -> bytes | None:
        """What a program is to find in a file of names or of trusted certificates.

        Some clients trust only a copy that comes with them, as certifi's, so the name decides.
        """
        if path == "/etc/resolv.conf":
            return f"nameserver {LOOPBACK}\n".encode()
        if path == "/etc/hosts":
            return f"{LOOPBACK} localhost {socket.gethostname()}\n".encode()
        if not path.endswith(_BUNDLES):
            return None
        # A short list may vouch for one of the user's own services. A long one is slow to load.
        is_short = os.path.getsize(path) < _SHORT_BUNDLE_BYTES
        return self.pem + (Path(path).read_bytes() if is_short else b"")

    def _context_for(self, name: str) -> ssl.SSLContext:
        if name not in self._contexts:
            self._contexts[name] = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._authority.issue_cert(name).configure_cert(self._contexts[name])
        return self._contexts[name]


class NameServer:
    """Any name but the venue's does not exist, unless `knows_all`. A call to it fails at once."""

    def __init__(self, domains: Sequence[str]) -> None:
        self.knows_all = False
        self.strangers: set[str] = set()
        self._domains = tuple(f".{each}" for each in domains)
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind((LOOPBACK, 53))
        self.socket.setblocking(False)

    def answer(self) -> bool:
        """Returns whether anything was asked."""
        try:
            packet, sender = self.socket.recvfrom(4096)
        except BlockingIOError:
            return False
        with suppress(dnslib.DNSError):
            question = dnslib.DNSRecord.parse(packet)
            name, reply = str(question.q.qname).rstrip(".").lower(), question.reply()
            is_the_venues = f".{name}".endswith(self._domains)
            if not is_the_venues and len(self.strangers) < _MOST_NOTED:
                self.strangers.add(name)
            if not (is_the_venues or self.knows_all):
                reply.header.rcode = dnslib.RCODE.NXDOMAIN
            elif question.q.qtype == dnslib.QTYPE.A:
                reply.add_answer(dnslib.RR(question.q.qname, rdata=dnslib.A(LOOPBACK), ttl=3600))
            self.socket.sendto(reply.pack(), sender)
        return True
