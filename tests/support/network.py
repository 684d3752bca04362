"""A company's network on loopback: a private certificate authority, servers behind TLS, and a proxy with a login."""

import selectors
import socket
import socketserver
import ssl
import threading
from base64 import b64encode
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM
LONG_HEADER = b"X-Gateway-Trace: " + b"x" * 10_240 + b"\r\n"


class Authority:
    """`file` holds its certificate and no other."""

    def __init__(self, folder):
        self.folder, self.key = folder, ec.generate_private_key(ec.SECP256R1())
        self.name = x509.Name.from_rfc4514_string(f"CN=Tests {x509.random_serial_number() % 10**9}")
        folder.mkdir(exist_ok=True)
        usage = x509.KeyUsage(*[False] * 5, True, True, False, False)
        self.file = folder / "authority.pem"
        self.file.write_bytes(self._signed(self.name, self.key, x509.BasicConstraints(True, None), usage))

    def server_context(self, names=("localhost", "127.0.0.1"), days=1):
        key = ec.generate_private_key(ec.SECP256R1())
        hosts = [x509.IPAddress(ip_address(name)) if name[0].isdigit() else x509.DNSName(name) for name in names]
        subject = x509.Name.from_rfc4514_string("CN=server")
        certificate = self._signed(subject, key, x509.SubjectAlternativeName(hosts), days=days)
        private = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (both := self.folder / "server.pem").write_bytes(private + certificate)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(both)
        return context

    def _signed(self, subject, key, *extensions, days=1):
        now = datetime.now(UTC)
        draft = x509.CertificateBuilder(
            self.name, subject, key.public_key(), x509.random_serial_number(), now - timedelta(9), now + timedelta(days)
        )
        for extension in extensions:
            draft = draft.add_extension(extension, critical=True)
        draft = draft.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
        draft = draft.add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.public_key()), False)
        return draft.sign(self.key, hashes.SHA256()).public_bytes(PEM)


class _Relay(socketserver.ThreadingTCPServer):
    """Use it in a `with`."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), None)
        self.port = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, client, address):
        with suppress(OSError):
            self.relay(client)

    def join(self, client, port, first=b"", change=lambda data: data):
        with socket.create_connection(("127.0.0.1", port)) as server, selectors.DefaultSelector() as ready:
            server.sendall(first)
            ready.register(client, selectors.EVENT_READ)
            ready.register(server, selectors.EVENT_READ)
            while data := (source := ready.select()[0][0].fileobj).recv(2**16):
                server.sendall(data) if source is client else client.sendall(change(data))


class Gateway(_Relay):
    """Puts TLS before the HTTP server at `url`, and adds a header of 10 KB to each response."""

    def __init__(self, context, url=""):
        self.context, self.url = context, url
        super().__init__()

    def address(self, host):
        return f"https://{host}:{self.port}{urlsplit(self.url).path}"

    def relay(self, client):
        def with_long_header(data):
            return data.replace(b"\r\n", b"\r\n" + LONG_HEADER, 1) if data.startswith(b"HTTP/1.") else data

        with self.context.wrap_socket(client, server_side=True) as secured:
            self.join(secured, urlsplit(self.url).port, change=with_long_header)


class Proxy(_Relay):
    """It reaches only the loopback ports in `allowed`. `asked` holds the port of each request that had the login."""

    PASSWORD = "proxy-pass-phrase"

    def __init__(self):
        self.allowed, self.asked = set(), []
        super().__init__()
        self.address = f"ada:{self.PASSWORD}@127.0.0.1:{self.port}"

    def relay(self, client):
        head = b""
        while b"\r\n\r\n" not in head and (data := client.recv(2**16)):
            head += data
        if b64encode(f"ada:{self.PASSWORD}".encode()) not in head:
            client.sendall(b'HTTP/1.1 407 Login\r\nProxy-Authenticate: Basic realm="x"\r\nConnection: close\r\n\r\n')
            return
        method, target = head.decode("latin-1").split()[:2]
        self.asked.append(port := urlsplit(f"//{target}" if method == "CONNECT" else target).port)
        if port not in self.allowed:
            client.sendall(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
        elif method == "CONNECT":
            client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
            self.join(client, port)
        else:
            self.join(client, port, first=head)
