"""Serves a folder's files on the loopback address, each reply after a delay.

It shares the processor with what is measured, so it does as little as HTTP allows.
"""

import os
import re
import socket
import sys
import threading
import time
from contextlib import suppress

_RANGE = re.compile(rb"range: bytes=(\d+)-(\d+)", re.IGNORECASE)


def serve(connection: socket.socket, files: dict[bytes, int], delay: float) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    with connection, suppress(ConnectionError):
        while request := connection.recv(4096):
            method, path, _ = request.split(b" ", 2)
            file, wanted = files[path[1:]], _RANGE.search(request)
            size = os.fstat(file).st_size
            start, end = (int(wanted[1]), int(wanted[2]) + 1) if wanted else (0, size)
            time.sleep(delay)
            connection.sendall(
                f"HTTP/1.1 {'206 Partial Content' if wanted else '200 OK'}\r\n"
                f'ETag: "1"\r\nContent-Length: {end - start}\r\n'
                f"Content-Range: bytes {start}-{end - 1}/{size}\r\n\r\n".encode()
            )
            while method == b"GET" and start < end:
                start += os.sendfile(connection.fileno(), file, start, end - start)


def main(folder: str, delay: float) -> None:
    files = {os.fsencode(it.name): os.open(it, os.O_RDONLY) for it in os.scandir(folder)}
    with socket.create_server(("127.0.0.1", 0), backlog=256) as server:
        print(f"http://127.0.0.1:{server.getsockname()[1]}", flush=True)
        while True:
            threading.Thread(target=serve, args=(server.accept()[0], files, delay)).start()


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
