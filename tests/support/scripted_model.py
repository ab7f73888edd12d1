"""A loopback stand-in for the Messages API. Each turn of its script is one tool call; after the last it says done."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ScriptedModel:
    """A turn is `(tool, input)`, a function from the latest request to such a pair, or the final text."""

    def __init__(self, script=()):
        self.script = list(script)
        self.requests = []  # exactly what a model would have seen
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def events(self, request):
        block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}, "end_turn"
        if request.get("tools"):  # without them it is a side request, such as for a title
            self.requests.append(request)
            if self.script and isinstance(self.script[0], str):
                delta["text"] = self.script.pop(0)
            elif self.script:
                turn = self.script.pop(0)
                name, given = turn(request) if callable(turn) else turn
                block = {"type": "tool_use", "id": f"toolu_{len(self.requests)}", "name": name, "input": {}}
                delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(given)}, "tool_use"
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{len(self.requests)}", "type": "message", "role": "assistant", "content": []}
        yield "message_start", {"message": message | {"model": request.get("model"), "usage": usage}}
        yield "content_block_start", {"index": 0, "content_block": block}
        yield "content_block_delta", {"index": 0, "delta": delta}
        yield "content_block_stop", {"index": 0}
        yield "message_delta", {"delta": {"stop_reason": reason}, "usage": usage}
        yield "message_stop", {}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if self.path.split("?")[0] != "/v1/messages":
            return self.send_error(404)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for name, data in self.server.model.events(json.loads(body)):
            self.wfile.write(f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n".encode())
        return None
