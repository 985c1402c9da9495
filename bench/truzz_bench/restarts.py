"""The baseline for servers: a new process for each session, talked to over the loopback.

This is AFLNet's way, without its fixed sleeps and without coverage. A first, patient pass learns
how many bytes answer each message, so that the timed passes wait for those and no longer.
"""

import os
import select
import signal
import socket
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path

from truzz_bench.system import ROOT, BenchError, Word, output_of

SEPARATOR = b"\n<=T1=>\n"  # as in src/abi/session.h
ADDRESS = ("127.0.0.1", 7000)  # as in bench/servers.sh
START_SECONDS = 60
POLL_SECONDS = 0.0001  # between attempts on the port
SILENCE_SECONDS = 0.2  # after which no more of a reply is expected
SLOW_SILENCE_SECONDS = 2
UNKNOWN = sys.maxsize  # the size of a reply before the first pass


def _drive(role: str, inputs: Path, seconds: int, command: Sequence[str], scratch: Path) -> str:
    """The role is `tcp` or `udp` for a server, or `client`. It has a network of its own."""
    user = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
    private = ["unshare", *user, "--net", "--pid", "--kill-child", "--mount-proc"]
    variables = ["env", f"TMPDIR={scratch}", f"PYTHONPATH={ROOT}/bench"]
    driver: list[Word] = [sys.executable, "-m", __name__, role, inputs, seconds, *command]
    return output_of(*private, *variables, *driver, cwd=scratch)


def sessions_a_second(
    role: str, seeds: Path, command: Sequence[str], seconds: int, scratch: Path
) -> float:
    return float(_drive(role, seeds, seconds, command, scratch))


def play_slowly(role: str, session: Path, command: Sequence[str], scratch: Path) -> None:
    """Plays one session to a program that may be as slow as it is under valgrind."""
    _drive(role, session, 0, command, scratch)


def _messages(seed: Path) -> list[bytes]:
    """The first is empty, since the target may speak first."""
    return [b"", *seed.read_bytes().removesuffix(SEPARATOR).split(SEPARATOR)]


@contextmanager
def _running(command: Sequence[str]) -> Iterator[None]:
    void = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in range(3)]
    pid = os.posix_spawnp(command[0], [*command], os.environ, file_actions=void, setpgroup=0)
    try:
        yield
    finally:
        os.killpg(pid, signal.SIGKILL)
        with suppress(ChildProcessError):
            while True:
                os.wait()  # its orphans too, as we are the namespace's first process


def _connect(role: str) -> socket.socket:
    peer = socket.socket(type=socket.SOCK_DGRAM if role == "udp" else socket.SOCK_STREAM)
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        if peer.connect_ex(ADDRESS) != 0:
            continue
        if role == "udp":
            peer.send(b"")  # the loopback refuses it at once, if the port is closed
        if peer.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) == 0:
            return peer
    peer.close()
    raise BenchError("the server did not open its port")


def _receive(peer: socket.socket, expected: int, silence: float) -> int:
    size = 0
    while size < expected and select.select([peer], [], [], silence)[0]:
        if not (part := peer.recv(1 << 16)):
            break
        size += len(part)
        if peer.type == socket.SOCK_STREAM:  # or a reply in two parts waits for a delayed ACK
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
    return size


class Driver:
    def __init__(self, role: str, command: Sequence[str], is_slow: bool = False):
        self._role, self._command, self._is_slow = role, command, is_slow
        self._silence = SLOW_SILENCE_SECONDS if is_slow else SILENCE_SECONDS
        self._listener = socket.create_server(ADDRESS) if role == "client" else None
        if self._listener:
            self._listener.settimeout(START_SECONDS)

    def play(self, messages: Sequence[bytes], expected: Sequence[int]) -> list[int]:
        """Returns the size of each message's reply."""
        with (
            _running(self._command),
            self._listener.accept()[0] if self._listener else _connect(self._role) as peer,
        ):
            if peer.type == socket.SOCK_STREAM:
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            sizes = []
            for message, size in zip(messages, expected, strict=True):
                if message:
                    peer.sendall(message)
                sizes.append(_receive(peer, size, self._silence))
            # A client has no reply that shows it to have read the last one.
            if self._listener or self._is_slow:
                with suppress(OSError):
                    peer.shutdown(socket.SHUT_WR)
                    _receive(peer, UNKNOWN, self._silence)
            return sizes


def _measure(driver: Driver, seeds: Path, seconds: int) -> float:
    sessions = [_messages(seed) for seed in sorted(seeds.iterdir())]
    replies = [driver.play(messages, [UNKNOWN] * len(messages)) for messages in sessions]
    if not all(any(sizes) for sizes in replies):
        raise BenchError("a seed gets no reply")
    turns = cycle(zip(sessions, replies, strict=True))
    count, start = 0, time.monotonic()
    while (elapsed := time.monotonic() - start) < seconds:
        driver.play(*next(turns))
        count += 1
    return count / elapsed


def _play_once(driver: Driver, session: Path) -> None:
    messages = _messages(session)
    with suppress(ConnectionError):  # it may close, or crash, before the last message
        driver.play(messages, [UNKNOWN] * len(messages))


def main() -> None:
    role, inputs, seconds, *command = sys.argv[1:]
    # So that our polling does not preempt a server that is starting.
    os.sched_setscheduler(0, os.SCHED_BATCH | os.SCHED_RESET_ON_FORK, os.sched_param(0))
    try:
        output_of("ip", "link", "set", "lo", "up")
        if int(seconds):
            print(_measure(Driver(role, command), Path(inputs), int(seconds)))
        else:
            _play_once(Driver(role, command, is_slow=True), Path(inputs))
    except (BenchError, OSError) as error:
        sys.exit(f"truzz-pt: {error}")


if __name__ == "__main__":
    main()
