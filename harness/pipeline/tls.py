"""Keeps one broken TLS connection from closing all the others of a Dask process.

After a broken pipe, CPython leaves the error in OpenSSL's per-thread queue, and then reports it for every healthy
connection of that thread (https://github.com/python/cpython/issues/148594).
"""

import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import Any


def _clear_queue_on_error(method: Callable[..., Any]) -> Any:
    def call_method(*arguments: Any, **options: Any) -> Any:
        try:
            return method(*arguments, **options)
        except ConnectionError:
            # The ssl module has no function for this, but clears the queue when it rejects a cipher list.
            with suppress(ssl.SSLError):
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers("none")
            raise

    return call_method


class _IsolatedSocket(ssl.SSLSocket):
    do_handshake = _clear_queue_on_error(ssl.SSLSocket.do_handshake)
    read = _clear_queue_on_error(ssl.SSLSocket.read)
    send = _clear_queue_on_error(ssl.SSLSocket.send)


def dask_setup(server: object = None) -> None:
    """Isolate the errors of this process's later TLS sockets. A worker calls this, by name, when it preloads us."""
    ssl.SSLContext.sslsocket_class = _IsolatedSocket
