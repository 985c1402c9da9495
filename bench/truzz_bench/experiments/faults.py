"""What the checker, valgrind and the sanitizers each find in small faulty programs.

Each program in bench/faults is built at -O2 and stripped, unless it names other builds, and is run
with an input that strikes its fault and one that does not. ASan and MSan get a build of their own
from the source. "crash" is a death by a signal with no report. Speeds are ratios of CPU time to
valgrind's: over all those runs in which it sees the heap, which are mostly start-up; over the
inputs of one campaign, which starts once; and over long runs of Debian's programs.

The check fails if valgrind finds what we do not, if a tool reports a correct run, or if we are less
than five times as fast as valgrind on the small programs.
"""

import argparse
import json
import random
import re
import resource
import shlex
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from truzz_bench.arguments import add_count, add_programs
from truzz_bench.campaign import Campaign, find_fuzzer
from truzz_bench.system import (
    ROOT,
    BenchError,
    Word,
    install_packages,
    output_of,
    words,
    work_folder,
)
from truzz_bench.table import Table

SOURCES = {path.stem: path for path in sorted((ROOT / "bench/faults").glob("[a-z]*.c*"))}
LEAST_RATIO = 5
CAMPAIGN_RUNS = 2000
RUN_SECONDS = 600

# The compiler for C, and its options.
BUILDS = {
    "stripped": ("gcc", "-s"),
    "canary": ("gcc", "-s -fstack-protector-strong"),
    "symbols": ("gcc", ""),
    "static-glibc": ("gcc", "-s -static"),
    "static-musl": ("musl-gcc", "-s -static"),
}
SANITIZERS = {"ASan": ("gcc", "-fsanitize=address"), "MSan": ("clang", "-fsanitize=memory")}
SANITIZER_OPTIONS = "ASAN_OPTIONS=detect_leaks=0:detect_stack_use_after_return=1:symbolize=0"
# Each reads JSON on its stdin.
LONG_RUNS = ("jq .", "bzip2 -c", "xz -1 -T1 -c", "cmark")

CHECKER_REPORT = re.compile(
    r"^truzz-pt: ([a-z -]+?)(?: \(| of (?:a |offset|0x)).*\n+ *backtrace", re.M
)
VALGRIND_REPORT = re.compile(
    r"^==\d+== (Invalid|Mismatched|Source and|Argument|Syscall param|Jump to|Conditional|Use of)",
    re.M,
)
SANITIZER_REPORT = re.compile(r"(Address|Memory)Sanitizer: (?!DEADLYSIGNAL|can ?not|CHECK)")
NOTHING = "-"
SMALL_RUNS = "the programs above"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_programs(parser, [*SOURCES, "long-runs"], [*SOURCES, "long-runs"])
    add_count(parser, "-n", "records", 20000, "in the input of the long runs")


@dataclass
class Tool:
    """Runs programs, and adds up the CPU time that they take."""

    report: re.Pattern[str]
    seconds: float = 0

    def verdict(self, line: Sequence[Word], stdin: Path) -> str:
        before = _children_seconds()
        with stdin.open("rb") as source:
            result = subprocess.run(
                words(line),
                cwd=stdin.parent,
                stdin=source,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                timeout=RUN_SECONDS,
                check=False,
            )
        self.seconds += _children_seconds() - before
        errors = result.stderr.decode(errors="replace")
        if found := self.report.search(errors):
            return found[1] if self.report is CHECKER_REPORT else "found"
        if result.returncode < 0 or result.returncode - 128 in (signal.SIGSEGV, signal.SIGABRT):
            return "crash"
        if result.returncode != 0:
            raise BenchError(f"this failed: {shlex.join(words(line))}\n{errors}")
        return NOTHING


class Rivals:
    """The checker and valgrind, which always get the same runs."""

    def __init__(self, fuzzer: Path):
        self.fuzzer = fuzzer
        self._ours, self._valgrind = Tool(CHECKER_REPORT), Tool(VALGRIND_REPORT)

    def verdicts(self, command: Sequence[Word], file: Path, options: str = "") -> list[str]:
        checked: list[Word] = [self.fuzzer, "run", "--heap-check", "all", *shlex.split(options)]
        checked += ["-t", RUN_SECONDS * 1000, "-i", file, "--", *command]
        return [
            self._ours.verdict(checked, file),
            self._valgrind.verdict(["valgrind", "-q", *command], file),
        ]

    def fuzz(self, command: Path, work: Path) -> None:
        """A campaign that checks each input. valgrind would make its one run for each of them."""
        before = _children_seconds()
        options: list[Word] = ["-E", CAMPAIGN_RUNS, "--heap-check", "all"]
        campaign = Campaign(work / "out").run(self.fuzzer, options, [str(command)])
        self._ours.seconds = _children_seconds() - before
        self._valgrind.verdict(["valgrind", "-q", command], work / "correct")
        self._valgrind.seconds *= campaign.count("heap_checks")

    def ratio(self) -> float:
        return self._valgrind.seconds / self._ours.seconds

    def figures(self) -> list[str]:
        return [f"{self._ours.seconds:.2f}", f"{self._valgrind.seconds:.2f}", f"{self.ratio():.1f}"]


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _setting(source: Path, name: str, default: str) -> str:
    found = re.search(rf"^// {name}: (.*)", source.read_text(), re.M)
    return found[1] if found else default


def _build(source: Path, compiler: str, options: str, work: Path) -> Path:
    compiler = "g++" if source.suffix == ".cpp" else compiler
    output_of(compiler, "-O2", "-w", *options.split(), "-o", work / source.stem, source)
    return work / source.stem


def _sanitizer_verdict(source: Path, work: Path) -> str:
    for name, (compiler, options) in SANITIZERS.items():
        if name == "MSan" and source.suffix == ".cpp":
            break  # it would need a C++ library that is built with it
        # Neither can place its shadow under some kernels' ASLR.
        line: list[Word] = ["setarch", "-R", "env", SANITIZER_OPTIONS]
        line.append(_build(source, compiler, options, work))
        if Tool(SANITIZER_REPORT).verdict(line, work / "correct") != NOTHING:
            raise BenchError(f"{name} reports the correct run of {source.name}")
        if Tool(SANITIZER_REPORT).verdict(line, work / "faulty") == "found":
            return name
    return NOTHING


def _compare_findings(sources: list[Path], rivals: Rivals, work: Path) -> list[str]:
    """Prints the table, and returns what did not pass."""
    (work / "correct").write_text("..")
    (work / "faulty").write_text("!.")
    table = Table(["Program", "Build", "truzz-pt", "valgrind", "With source"], [])
    failures = []
    for source in sources:
        sanitizer, options = _sanitizer_verdict(source, work), _setting(source, "Options", "")
        for build in _setting(source, "Builds", "stripped").split(", "):
            command = [_build(source, *BUILDS[build], work)]
            is_static = build.startswith("static")
            tools = Rivals(rivals.fuzzer) if is_static else rivals
            controls = tools.verdicts(command, work / "correct", options)
            ours, theirs = tools.verdicts(command, work / "faulty", options)
            if controls[1] != NOTHING and is_static:
                # It knows no routine of a stripped libc, and reports their tricks.
                controls[1], theirs = NOTHING, "noise"
            table.row(f"`{source.stem}`", build, ours, theirs, sanitizer)
            if controls != [NOTHING, NOTHING]:
                failures.append(f"{source.stem} ({build}): its correct run gives {controls}")
            if theirs == "found" and ours == NOTHING:
                failures.append(f"{source.stem} ({build}): only valgrind finds it")
    print()
    return failures


def _write_records(path: Path, count: int) -> Path:
    chance = random.Random(1)
    records = [
        {"name": chance.randbytes(8).hex(), "sizes": chance.choices(range(1000), k=8)}
        for _ in range(count)
    ]
    path.write_text(json.dumps(records, indent=1))
    return path


def run(options: argparse.Namespace) -> None:
    fuzzer = find_fuzzer()
    install_packages("product", "valgrind", "faults")
    timed: dict[str, Rivals] = {}
    failures = []
    with work_folder() as work:
        if sources := [SOURCES[name] for name in options.programs if name in SOURCES]:
            rivals = timed[SMALL_RUNS] = Rivals(fuzzer)
            failures = _compare_findings(sources, rivals, work)
            rivals = timed[f"a campaign on `{sources[0].stem}`"] = Rivals(fuzzer)
            rivals.fuzz(_build(sources[0], *BUILDS["stripped"], work), work)
        records = _write_records(work / "records.json", options.records)
        for command in LONG_RUNS if "long-runs" in options.programs else ():
            rivals = timed[f"`{command}`"] = Rivals(fuzzer)
            if rivals.verdicts(command.split(), records)[0] != NOTHING:
                failures.append(f"{command}: we report it")

    table = Table(["Runs"], ["truzz-pt, seconds", "valgrind, seconds", "Speed to valgrind"])
    for name, rivals in timed.items():
        table.row(name, *rivals.figures())
    if sources and timed[SMALL_RUNS].ratio() < LEAST_RATIO:
        failures.append(f"we are less than {LEAST_RATIO} times as fast as valgrind")
    if failures:
        raise BenchError("\n  ".join(["these did not pass:", *failures]))
