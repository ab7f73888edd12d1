"""Which servers to trust: those that Claude Code would, so that a company's proxy works for both."""

import os
import ssl
from contextlib import suppress

import certifi
import truststore

from jev_plugin.errors import JevError

_FILE_VARIABLES = ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE")


def tls_context() -> ssl.SSLContext:
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(certifi.where())  # a slim container has no certificates of its own
    for variable in _FILE_VARIABLES:
        if path := os.environ.get(variable):
            with suppress(OSError):  # a stale file matters only if a server is then refused
                context.load_verify_locations(path)
    return context


def certificate_failure(error: BaseException | None, url: str) -> JevError | None:
    """None if the connection failed for another reason."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    if not isinstance(error, ssl.SSLCertVerificationError):
        return None
    message = (
        f"The certificate of {url} is not trusted ({error.verify_message}). If a proxy inspects your traffic, add its "
        "root certificate to the system's, or name that PEM file in NODE_EXTRA_CA_CERTS."
    )
    for variable in _FILE_VARIABLES:
        if (path := os.environ.get(variable)) and not os.path.isfile(path):
            message += f" {variable} names {path}, which is not a file."
    return JevError("network", message, affects_every_request=True)
