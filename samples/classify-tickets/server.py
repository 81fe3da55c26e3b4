"""Stands in for a model: it speaks the chat completions API, but labels by keyword. python server.py [PORT]"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEYWORDS = {"crash": "bug", "error": "bug", "charged": "billing", "invoice": "billing"}


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self):
        prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][-1]["content"]
        label = next((label for word, label in KEYWORDS.items() if word in prompt.lower()), "feature")
        message = {"role": "assistant", "content": json.dumps({"label": label})}
        usage = {"prompt_tokens": len(prompt) // 4, "completion_tokens": 6}
        answer = {"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8703), StandIn)
print("Listening on port", server.server_port, flush=True)
server.serve_forever()
