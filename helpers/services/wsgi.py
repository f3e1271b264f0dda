"""A web application served on a free loopback port."""

import socket
from wsgiref.types import WSGIApplication

from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from helpers.services.process import HOST


def loopback_server(application: WSGIApplication, handler: type[WSGIRequestHandler]) -> BaseWSGIServer:
    """A server that is listening already, and answers once `serve_forever` is called."""
    # Left to bind its own socket, the server would look up the host's name, which can take seconds.
    with socket.create_server((HOST, 0)) as listener:
        return make_server(HOST, 0, application, True, request_handler=handler, fd=listener.fileno())
