"""A real TLS server on loopback, whose certificate comes from an authority that no machine knows."""

import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trustme

ASK = ("ask", "--state", "Hello", "--noul", "Is it a greeting?")


class _Refusing(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests += 1
        self.send_error(401)


@pytest.fixture
def server(tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "root.pem")
    with HTTPServer(("127.0.0.1", 0), _Refusing) as server:
        server.socket, server.requests = context.wrap_socket(server.socket, server_side=True), 0
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("TYPESAFE_BASE_URL", f"https://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


@pytest.mark.parametrize("variable", ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"])
def test_an_extra_authority_is_trusted(server, cli, tmp_path, monkeypatch, variable):
    monkeypatch.setenv(variable, str(tmp_path / "root.pem"))
    cli(*ASK, status=1)
    assert server.requests == 1


def test_an_unknown_authority_gets_nothing_and_a_stale_file_is_named(server, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "gone.pem"))
    message = cli(*ASK, status=1).stderr
    assert "is not trusted" in message
    assert "gone.pem, which is not a file" in message
    assert server.requests == 0
