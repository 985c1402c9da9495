"""Messages, failures, Debian's packages, work folders and the processes that we start."""

import importlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
GRACE_SECONDS = 10  # for a fuzzer to save its state after SIGTERM
MEMORY_POLL_SECONDS = 2  # reading a process's Pss stalls it, so it is done seldom

Word = str | int | Path


class BenchError(Exception):
    """Ends an experiment, with a message for the user."""


class UsageError(BenchError):
    """A mistake on the command line."""


def say(message: str) -> None:
    sys.stderr.write(f"truzz-pt: {message}\n")


def words(command: Sequence[Word]) -> list[str]:
    return [str(word) for word in command]


def output_of(*command: Word, cwd: Path | None = None) -> str:
    """Runs a command that must succeed. Its stderr is ours."""
    result = subprocess.run(
        words(command), cwd=cwd, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False
    )
    if result.returncode != 0:
        raise BenchError(f"this failed: {shlex.join(words(command))}")
    return result.stdout.decode(errors="replace").rstrip("\n")


def call_common(*command: Word) -> None:
    """Calls a function of scripts/common.sh."""
    script = 'set -euo pipefail; source "$0"; "$@"'
    shell = words(["bash", "-c", script, ROOT / "scripts/common.sh", *command])
    if subprocess.run(shell, check=False).returncode != 0:
        raise BenchError(f"this failed: {shlex.join(words(command))}")


def install_packages(*groups: str) -> None:
    call_common("install_packages", *groups)
    importlib.invalidate_caches()  # some are Python's


def processor() -> str:
    return fields_of(Path("/proc/cpuinfo"))["model name"]


def fields_of(path: Path) -> dict[str, str]:
    """Reads a file of `KEY: VALUE` lines."""
    lines = (line.partition(":") for line in path.read_text(errors="replace").splitlines())
    return {key.strip(): value.strip() for key, colon, value in lines if colon}


def kilobytes(pid: int, file: str, key: str) -> int:
    """A size from /proc/PID/FILE, or 0 if the process has ended."""
    try:
        return int(fields_of(Path(f"/proc/{pid}/{file}"))[key].split()[0])
    except (OSError, KeyError):
        return 0


def children(pid: int) -> set[int]:
    found: set[int] = set()
    with suppress(OSError):  # it may end meanwhile
        for task in Path(f"/proc/{pid}/task").iterdir():
            found.update(map(int, (task / "children").read_text().split()))
    return found


def descendants(pid: int) -> list[int]:
    return [below for child in children(pid) for below in (child, *descendants(child))]


def cpu_seconds(pid: int) -> float:
    """What a process and all below it have used, with those that have ended and been waited for."""
    ticks = 0
    for member in pid, *descendants(pid):
        with suppress(OSError):  # it may end meanwhile
            after_name = Path(f"/proc/{member}/stat").read_bytes().rpartition(b")")[2]
            ticks += sum(map(int, after_name.split()[11:15]))  # utime, stime, cutime and cstime
    return ticks / os.sysconf("SC_CLK_TCK")


def _end_children() -> None:
    """An interrupt reaches only the main thread, so other threads' processes are still running."""
    running, deadline = children(os.getpid()), time.monotonic() + GRACE_SECONDS
    for pid in running:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
    while running & children(os.getpid()) and time.monotonic() < deadline:
        time.sleep(0.05)


def make_scratch(prefix: str) -> Path:
    """A new folder, on tmpfs unless TMPDIR says otherwise, so that no disk is measured."""
    parent = os.environ.get("TMPDIR") or ("/dev/shm" if os.access("/dev/shm", os.W_OK) else None)
    return Path(tempfile.mkdtemp(prefix=prefix, dir=parent)).resolve()


@contextmanager
def work_folder() -> Iterator[Path]:
    """A scratch folder that is kept only if there is a failure to look into."""
    folder = make_scratch("truzz-bench.")
    try:
        yield folder
    except KeyboardInterrupt:
        _end_children()
        shutil.rmtree(folder, ignore_errors=True)
        raise
    except Exception:
        say(f"campaigns and logs are kept in {folder}")
        raise
    shutil.rmtree(folder)


@contextmanager
def started(
    command: Sequence[Word], log: Path, env: dict[str, str] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """A process in the log's folder, which outlives neither the block nor our own SIGKILL.

    It has a session of its own, because a fuzzer takes Ctrl-C for an ordinary end.
    """
    with log.open("wb") as output:
        process = subprocess.Popen(
            words(["setpriv", "--pdeathsig", "TERM", *command]),
            cwd=log.parent,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        process.terminate()
        if not ends_within(process, GRACE_SECONDS):
            process.kill()
            process.wait()


def ends_within(process: subprocess.Popen[bytes], seconds: float) -> bool:
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        return False
    return True


def peak_memory(process: subprocess.Popen[bytes]) -> float:
    """Waits for its end. In MB, over all processes below it too, with shared pages counted once."""
    peak = 0
    pause = MEMORY_POLL_SECONDS / 4  # so that the shortest campaign has a sample too
    while not ends_within(process, pause):
        family = [process.pid, *descendants(process.pid)]
        peak = max(peak, sum(kilobytes(pid, "smaps_rollup", "Pss") for pid in family))
        pause = MEMORY_POLL_SECONDS
    return peak / 1024
