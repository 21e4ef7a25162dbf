"""A web server on loopback, and small documents to serve or to index."""

import io
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        address = urlsplit(self.path)
        self.query = dict(parse_qsl(address.query, keep_blank_values=True))
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(self)
        page = self.server.pages.get(address.path, (404, "text/plain", b"no"))
        status, kind, content, *headers = page(self) if callable(page) else page
        self.send_response(status)
        for name, value in headers:
            self.send_header(name, value)
        self.send_header("Location" if status == 302 else "Content-Type", kind)
        self.end_headers()
        with suppress(OSError):
            for chunk in [content] if isinstance(content, bytes) else content:
                self.wfile.write(chunk)

    do_POST = do_GET


class WebServer(ThreadingHTTPServer):
    """`pages` maps a path to (status, content type, bytes or chunks, *headers), or to a function that gives that."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.seen, self.url = {}, [], f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


def pdf(*pages, password=None):
    def names(**values):
        return DictionaryObject(
            {NameObject(f"/{k}"): NameObject(f"/{v}") if isinstance(v, str) else v for k, v in values.items()}
        )

    writer = PdfWriter()
    for text in pages:
        page, content = writer.add_blank_page(600, 200), StreamObject()
        content.set_data(f"BT /F 12 Tf 20 100 Td ({text}) Tj ET".encode())
        page.replace_contents(content)
        page[NameObject("/Resources")] = names(Font=names(F=names(Type="Font", Subtype="Type1", BaseFont="Helvetica")))
    if password:
        writer.encrypt(password, algorithm="AES-256")
    writer.write(buffer := io.BytesIO())
    return buffer.getvalue()
