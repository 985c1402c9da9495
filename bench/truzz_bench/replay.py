"""Single runs of a program, natively and under `truzz-pt run`, which check what a campaign says."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from truzz_bench.system import ROOT, BenchError, Word, ends_within, kilobytes, words

RUN_SECONDS = 20  # far more than any queue entry may take
CHECKED_RUN_SECONDS = 600  # valgrind is that much slower
FILL_SECONDS = 60  # for a native run to come near the limit on memory
NEAR_MEMORY_LIMIT_KB = 1900 << 10  # the sandbox's is 2,048 MB
# As in the sandbox. Without it, a vast file would be cut short under `run` only.
FILE_LIMIT_BYTES = 256 << 20

PAGE_BYTES = 4096
MATCHED_FRAMES = 2  # of the program's own; valgrind may stop one branch sooner or later than we do
BEYOND_VALGRIND = (",heap:stack-overflow,", ",heap:global-overflow,")

STRACE = ("strace", "--follow-forks", "--successful-only", "--trace=clone,clone3")
VALGRIND = (
    "valgrind",
    "-q",
    "--undef-value-errors=no",
    "--partial-loads-ok=no",  # or an aligned word may run past the end of a block
    "--vex-guest-chase=no",  # or a fault in a short function is given as at the call to it
    f"--suppressions={ROOT}/bench/valgrind.supp",
)
VALGRIND_REPORT = re.compile(
    rb"== (Invalid (read|write|free)|Syscall param .* unaddressable|Mismatched free"
    rb"|Source and destination overlap|Argument .* fishy)"
)
CHECKER_REPORT = re.compile(rb"^truzz-pt: .*\n+ *backtrace", re.M)


@dataclass(frozen=True)
class Outcome:
    status: int | None  # negative for a signal, None for a time-out
    stdout: bytes
    stderr: bytes


@dataclass(frozen=True)
class Replayer:
    """Each run has a new copy of its input, always at the same path, in a new folder."""

    fuzzer: Path
    command: Sequence[str]
    folder: Path

    def native(self, file: Path) -> Outcome:
        return self._run(file, self._native_command(file), RUN_SECONDS)

    def traced(self, file: Path, *options: Word, seconds: int = RUN_SECONDS) -> Outcome:
        line: list[Word] = [
            self.fuzzer,
            "run",
            *options,
            "-i",
            _copy_name(file),
            "--",
            *self.command,
        ]
        return self._run(file, line, seconds)

    def count_threads(self, file: Path) -> int:
        """How many a native run starts when it has one core, as it does in a campaign."""
        log = self.folder / "strace.log"
        pinned: list[Word] = ["taskset", "-c", max(os.sched_getaffinity(0))]
        log.unlink(missing_ok=True)
        line = [*pinned, *STRACE, "-o", log, *self._native_command(file)]
        if self._run(file, line, RUN_SECONDS).status != 0:
            raise BenchError("it fails under strace, which needs to be allowed to use ptrace")
        return log.read_text().count("CLONE_THREAD")

    def valgrind_log(self, file: Path, *options: str) -> bytes:
        log = self.folder / "run/valgrind.log"
        line = [*VALGRIND, *options, f"--log-file={log}", *self._native_command(file)]
        self._run(file, line, CHECKED_RUN_SECONDS)
        return log.read_bytes()

    def valgrind_reports(self, file: Path) -> bool:
        return bool(VALGRIND_REPORT.search(self.valgrind_log(file)))

    def checker_report(self, file: Path) -> str:
        """Empty if there is none."""
        errors = self.traced(file, "--heap-check", "all", seconds=CHECKED_RUN_SECONDS).stderr
        found = CHECKER_REPORT.search(errors)
        return errors[found.start() :].decode(errors="replace") if found else ""

    def confirms(self, crash: Path) -> bool:
        """Whether something other than truzz-pt sees the fault that the file is named for."""
        if ",heap:uninitialised," in crash.name:
            log = self.valgrind_log(crash, "--undef-value-errors=yes")
            return is_same_use(self.checker_report(crash), log.decode(errors="replace"))
        if ",heap:" in crash.name:
            return bool(self.checker_report(crash)) and self.valgrind_reports(crash)
        if ",oom," in crash.name:
            return self._fills_memory(crash)
        status = self.native(crash).status
        by_exit = ",panic," in crash.name or ",exit:" in crash.name
        if status is not None and (status != 0 if by_exit else status < 0):
            return True
        # It may depend on the heap's layout, which even the length of the input's path changes.
        return self.valgrind_reports(crash)

    def _fills_memory(self, file: Path) -> bool:
        deadline = time.monotonic() + FILL_SECONDS
        with self._start(file, self._native_command(file)) as process:
            try:
                while time.monotonic() < deadline and not ends_within(process, 0.02):
                    if kilobytes(process.pid, "status", "VmHWM") >= NEAR_MEMORY_LIMIT_KB:
                        return True
                return False
            finally:
                process.kill()

    def _native_command(self, file: Path) -> list[str]:
        return [word.replace("@@", _copy_name(file)) for word in self.command]

    def _start(self, file: Path, line: Sequence[Word]) -> subprocess.Popen[bytes]:
        place = self.folder / "run"
        shutil.rmtree(place, ignore_errors=True)
        place.mkdir(parents=True)
        copy = shutil.copyfile(file, place / _copy_name(file))
        with (
            (Path("/dev/null") if "@@" in self.command else copy).open("rb") as stdin,
            (self.folder / "stdout").open("wb") as stdout,
            (self.folder / "stderr").open("wb") as stderr,
        ):
            # The fuzzer limits its target itself, and needs a larger file for what they share.
            limit = [] if line[0] == self.fuzzer else ["prlimit", f"--fsize={FILE_LIMIT_BYTES}"]
            limited = words([*limit, *line])
            return subprocess.Popen(limited, cwd=place, stdin=stdin, stdout=stdout, stderr=stderr)

    def _run(self, file: Path, line: Sequence[Word], seconds: int) -> Outcome:
        with self._start(file, line) as process:
            try:
                status = process.returncode if ends_within(process, seconds) else None
            finally:
                process.kill()
        stdout, stderr = ((self.folder / name).read_bytes() for name in ("stdout", "stderr"))
        return Outcome(status, stdout, stderr)


def valgrind_can_see(crash: Path) -> bool:
    return not any(tag in crash.name for tag in BEYOND_VALGRIND)


def is_same_use(report: str, log: str) -> bool:
    """Whether valgrind's log has a use of uninitialised memory at the place of our report.

    Modules lie elsewhere under valgrind, so places are compared by their offsets in a page. It
    gives a caller by the last byte of the call, and has string routines of its own.
    """
    backtrace = report.partition(" allocated ")[0]
    frames = re.findall(r"#\d+ +(?!libc\.so)\S+\+0x([0-9a-f]+)", backtrace)[:MATCHED_FRAMES]
    ours = {(int(frame, 16) - back) % PAGE_BYTES for frame in frames for back in (0, 1)}
    uses = re.findall(r"uninitialised.*\n((?:==\d+== +(?:at|by) .*\n)+)", log)
    theirs = re.findall(r" 0x([0-9A-F]+):", "".join(uses))
    return any(int(frame, 16) % PAGE_BYTES in ours for frame in theirs)


def _copy_name(file: Path) -> str:
    """Keeps the extension, on which some programs insist."""
    return "input" + (file.suffix if file.suffix[1:].isalnum() else "")
