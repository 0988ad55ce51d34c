"""Small Git repositories, and a server for them on the loopback address."""

import json
import os
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def git(folder, *arguments, stdin=b""):
    command = ["git", "-C", folder, "-c", "core.fsync=none", *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


def commit(folder, files, mode="100644"):
    """Make the bare repository if need be, and add a commit that holds just these files. Returns its hash."""
    parent = b"from refs/heads/main^0\n" if folder.exists() else b""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--bare", "--template=", "--initial-branch=main")
    stream = bytearray(b"commit refs/heads/main\nmark :1\ncommitter T <t@example.org> 0 +0000\ndata 0\n")
    stream += parent + b"deleteall\n"
    for path, content in files.items():
        content = content if isinstance(content, bytes | str) else json.dumps(content)
        content = content.encode() if isinstance(content, str) else content
        stream += f"M {mode} inline {path}\ndata {len(content)}\n".encode() + content + b"\n"
    return git(folder, "fast-import", stdin=stream + b"\nget-mark :1\n").decode().strip()


def lose(folder, commit_hash, path):
    """Delete a file's content, as in a copy that is not whole. A small import leaves each object in its own file."""
    name = git(folder, "rev-parse", f"{commit_hash}:{path}").decode().strip()
    (folder / "objects" / name[:2] / name[2:]).unlink()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, _, query = self.path.partition("?")
        request = {
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
        }
        backend = ["git", "-c", f"uploadpack.allowFilter={self.server.filters}", "http-backend"]
        answer = subprocess.run(backend, input=body, capture_output=True, env=os.environ | request).stdout
        head, _, content = answer.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        self.send_response(int(headers.pop("Status", "200")[:3]))
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.server.sent += self.wfile.write(content[: self.server.cut_at])

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def serving(root, filters=True):
    """Git's own HTTP back end. The server counts the bytes `sent`, and ends each answer at `cut_at`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.root, server.filters, server.sent, server.cut_at = root, filters, 0, None
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
