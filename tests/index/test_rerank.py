"""An endpoint that the user names may put the hits in order."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support.folder import Folder
from support.recalling import (
    write,
)

pytestmark = pytest.mark.usefixtures("back_end")


def test_a_rerank_endpoint_orders_the_hits_and_may_be_down(shop):
    class Reverse(BaseHTTPRequestHandler):
        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["texts"]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(
                json.dumps([{"index": n, "score": n} for n in range(len(texts))]).encode()
            )

    for name in "ab":
        write(shop, name, "Bazel sandbox leaks")
    with HTTPServer(("127.0.0.1", 0), Reverse) as server:
        threading.Thread(target=server.handle_request).start()
        place = Folder(shop.path, MEMKB_RERANK_URL=f"http://127.0.0.1:{server.server_port}/rerank")
        assert [item["id"] for item in place.json("context", "bazel sandbox")["items"]] == [
            "b",
            "a",
        ]
    assert [item["id"] for item in place.json("context", "bazel sandbox")["items"]] == ["a", "b"]
    assert "rerank" in shop.memkb("doctor", status=1)
