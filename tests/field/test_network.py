"""`install` from a socket, on the only MicroPython here that has one."""

import platform
import socket
import threading

import pytest

from tests.support.field import compiled, dense_model, packed_model
from tests.support.unix_port import needs_unix_port, run_on_unix_port

SCRIPT = """
import socket
from arenite import Model
from arenite.update import install
for blocks in (True, False, True):
    link = socket.socket()
    link.connect(socket.getaddrinfo("127.0.0.1", PORT)[0][-1])
    while link.readline().strip():
        pass
    link.setblocking(blocks)
    try:
        print(install(link, b"key"), end=" ")
    except ValueError as error:
        print(error, end=" ")
    link.close()
    print(Model("net").labels[0])
"""


@needs_unix_port
@pytest.mark.skipif(platform.machine() != "x86_64", reason="the unix port loads machine code only on x86-64")
def test_from_responses_that_stay_open_or_break_off(tmp_path):
    bodies = [packed_model(dense_model(name, seed), "x64", key=b"key") for seed, name in enumerate("abc")]
    bodies[-1] = bodies[-1][:2000]

    def serve():
        for body in bodies:
            with server.accept()[0] as link:
                link.sendall(b"HTTP/1.1 200 OK\r\nConnection: keep-alive\r\n\r\n")
                for start in range(0, len(body), 333):
                    link.sendall(body[start : start + 333])
                if body is not bodies[-1]:
                    link.recv(1)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        script = f"PORT = {server.getsockname()[1]}{SCRIPT}"
        printed = run_on_unix_port(tmp_path, script, net=compiled(dense_model(), "x64"))
    assert printed.splitlines() == ["net a", "net b", "the packed model is cut short, after 2000 bytes b"]
