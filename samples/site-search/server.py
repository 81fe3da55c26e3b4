"""Serves the folder `site`: python server.py [PORT]"""

import sys
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

pages = partial(SimpleHTTPRequestHandler, directory=Path(__file__).with_name("site"))
server = HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8702), pages)
print("Listening on port", server.server_port, flush=True)
server.serve_forever()
