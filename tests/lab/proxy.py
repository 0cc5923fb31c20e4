"""An HTTP proxy for the site: `python proxy.py ADDRESS PORT`. It prints each request's client and first line."""

import select
import socket
import socketserver
import sys
from urllib.parse import urlsplit


class Relay(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        method, target, version = self.rfile.readline().decode().split()
        headers = b"".join(iter(self.rfile.readline, b"\r\n"))
        print(self.client_address[0], method, target, flush=True)
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        with socket.create_connection((url.hostname, url.port)) as server:
            if method == "CONNECT":
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                server.sendall(f"{method} {url.path} {version}\r\n".encode() + headers + b"\r\n")
            other = {server: self.connection, self.connection: server}
            while data := (ready := select.select(other, [], [])[0][0]).recv(1 << 18):
                other[ready].sendall(data)


socketserver.ThreadingTCPServer((sys.argv[1], int(sys.argv[2])), Relay).serve_forever()
