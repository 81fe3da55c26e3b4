"""A small orders API, five to a page, that turns away every fourth request: python server.py [PORT]"""

import itertools
import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

ORDERS = json.loads(Path(__file__).with_name("orders.json").read_bytes())
requests = itertools.count(1)


class Orders(BaseHTTPRequestHandler):
    def do_GET(self):
        if next(requests) % 4 == 0:
            self.send_response(429)
            self.send_header("Retry-After", "1")
            self.end_headers()
            return
        start = int(parse_qs(urlsplit(self.path).query).get("cursor", ["0"])[0])
        end = start + 5
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        page = {"orders": ORDERS[start:end], "next": str(end) if end < len(ORDERS) else None}
        self.wfile.write(json.dumps(page).encode())


server = HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8701), Orders)
print("Listening on port", server.server_port, flush=True)
server.serve_forever()
