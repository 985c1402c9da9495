"""The three fuzzers of an LLVMFuzzerTestOneInput harness. Making one makes its builds."""

import re
import shutil
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from truzz_bench.campaign import LOG_TAIL, Campaign, environment
from truzz_bench.system import ROOT, BenchError, Word, output_of, peak_memory, started
from truzz_bench.targets import Library

# libFuzzer's own limit is 20 minutes, and it does not end at its time while an input is running.
LIBFUZZER_TIMEOUT_SECONDS = 5
NAMED_FUNCTIONS = 3  # among what remains
WATCH_SECONDS = 0.5  # between looks at its corpus

Find = tuple[float, Path]  # seconds from the start


@dataclass(frozen=True)
class Trial:
    inputs: Path  # the seeds, or the corpus to replay
    work: Path  # a new folder
    seconds: int
    number: int  # from 1; it seeds the random numbers


@dataclass(frozen=True)
class Result:
    rate: float  # executions a second
    memory: float = 0  # MB
    finds: Sequence[Find] = ()
    early_end: str = ""  # when and why, if it did not last its time


class Remains(NamedTuple):
    """Edges of libFuzzer's build, in the functions that a corpus enters."""

    reached: int
    unreached: int
    functions: Sequence[str]  # with the most unreached


class Fuzzer(Protocol):
    def fuzz(self, trial: Trial) -> Result: ...

    def replay(self, trial: Trial) -> Result: ...


def _shared_build(name: str) -> Path:
    return Path(output_of(ROOT / "bench/libraries.sh", name))


def _run_campaign(
    fuzzer: Path, trial: Trial, options: Sequence[Word], target: Path, **variables: str
) -> Result:
    campaign = Campaign(trial.work / "out")
    limits: list[Word] = ["-i", trial.inputs, "-s", trial.number, "-V", trial.seconds]
    with campaign.start(fuzzer, [*limits, *options], [str(target)], **variables) as process:
        memory = peak_memory(process)
        campaign.finish(process)
    lasted = campaign.count("run_time")
    early_end = f"after {lasted} s" if lasted < trial.seconds - 1 else ""
    stamps = ((re.search(r",time:(\d+)", entry.name), entry) for entry in campaign.files("queue"))
    finds = [(int(stamp[1]) / 1000 if stamp else 0, entry) for stamp, entry in stamps]
    return Result(campaign.rate(), memory, finds, early_end)


@contextmanager
def _keeping_files(corpus: Path, kept: Path) -> Iterator[None]:
    """libFuzzer deletes an entry once it has a shorter one, which would date its edges too late."""
    is_over = threading.Event()
    linked: set[str] = set()

    def link_new_files() -> None:
        for name in {entry.name for entry in corpus.iterdir()} - linked:
            with suppress(FileNotFoundError):
                (kept / name).hardlink_to(corpus / name)
                linked.add(name)

    def watch() -> None:
        while not is_over.wait(WATCH_SECONDS):
            link_new_files()

    kept.mkdir()
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        is_over.set()
        watcher.join()
    link_new_files()


def read_libfuzzer_log(log: str) -> tuple[int, str]:
    """Returns the executions, and the kind of finding that stopped it if one did."""
    if not (executions := re.search(r"^stat::number_of_executed_units: *(\d+)", log, re.M)):
        raise BenchError("\n    ".join(["libFuzzer failed", *log.splitlines()[-LOG_TAIL:]]))
    finding = re.search(r"Test unit written to \S*?\b(crash|oom|timeout|leak)-", log)
    return int(executions[1]), finding[1] if finding else ""


def read_coverage(log: str) -> Remains:
    rows = re.findall(r"^COVERED_FUNC: hits: \d+ edges: (\d+)/(\d+) (\S+)", log, re.M)
    gaps = sorted(((int(total) - int(hit), name) for hit, total, name in rows), reverse=True)
    named = [f"{name} {gap}" for gap, name in gaps[:NAMED_FUNCTIONS]]
    return Remains(sum(int(row[0]) for row in rows), sum(gap for gap, _ in gaps), named)


class LibFuzzer:
    def __init__(self, library: Library, entropic: bool):
        self._options = [] if entropic else ["-entropic=0"]
        self._program = library.build("libfuzzer")
        self._replayer = library.build("libfuzzer-replay")

    def fuzz(self, trial: Trial) -> Result:
        return self._run(self._program, trial, *self._options)

    def replay(self, trial: Trial) -> Result:
        # Counting rare features would take most of its time, and a replay needs no schedule.
        return self._run(self._replayer, trial, "-entropic=0", REPLAY_CORPUS=str(trial.inputs))

    def remains(self, corpus: Path, work: Path) -> Remains | None:
        """Of any fuzzer's corpus. None if libFuzzer stops at one of its inputs."""
        log = work / "coverage.log"
        line: list[Word] = [self._program, "-runs=0", "-print_coverage=1", corpus]
        with started(line, log, environment()) as process:
            return None if process.wait() else read_coverage(log.read_text(errors="replace"))

    def _run(self, program: Path, trial: Trial, *more: str, **variables: str) -> Result:
        corpus, log = shutil.copytree(trial.inputs, trial.work / "corpus"), trial.work / "out.log"
        options = [
            *more,
            f"-seed={trial.number}",
            f"-max_total_time={max(trial.seconds - 1, 1)}",  # it runs for a second more
            f"-timeout={LIBFUZZER_TIMEOUT_SECONDS}",
            "-print_final_stats=1",
        ]
        # Naming the functions that it finds takes llvm-symbolizer's time and memory.
        options.append("-print_funcs=0")
        variables["UBSAN_OPTIONS"] = "symbolize=0"
        kept = trial.work / "kept"
        with (
            _keeping_files(corpus, kept),
            started([program, *options, corpus], log, environment() | variables) as process,
        ):
            start, began = time.monotonic(), time.time()
            memory = peak_memory(process)
            seconds = time.monotonic() - start
        executions, finding = read_libfuzzer_log(log.read_text(errors="replace"))
        if finding == "timeout":  # the wait for that input is no part of its speed
            seconds -= LIBFUZZER_TIMEOUT_SECONDS
        early_end = f"after {seconds:.1f} s ({finding})" if finding else ""
        finds = [(entry.stat().st_mtime - began, entry) for entry in sorted(kept.iterdir())]
        return Result(executions / seconds, memory, finds, early_end)


class Afl:
    def __init__(self, library: Library):
        self._tools = _shared_build("afl++")
        self._mutator = _shared_build("mutator")
        self._program = library.build("afl")
        self._cmplog = library.build("cmplog")

    def fuzz(self, trial: Trial) -> Result:
        return _run_campaign(self._tools / "afl-fuzz", trial, ["-c", self._cmplog], self._program)

    def replay(self, trial: Trial) -> Result:
        return _run_campaign(
            self._tools / "afl-fuzz",
            trial,
            [],
            self._program,
            REPLAY_CORPUS=str(trial.inputs),
            AFL_CUSTOM_MUTATOR_LIBRARY=str(self._mutator),
            AFL_CUSTOM_MUTATOR_ONLY="1",
            AFL_DISABLE_TRIM="1",
        )

    def edges_of(self, corpus: Sequence[Path], work: Path) -> set[str]:
        """Of any fuzzer's inputs."""
        (work / "judged").mkdir()
        for number, entry in enumerate(corpus):
            shutil.copy(entry, work / "judged" / str(number))
        (work / "map").write_text("")
        options = ["-q", "-C", "-e", "-t", "1000", "-i", "judged", "-o", "map"]
        line: list[Word] = [self._tools / "afl-showmap", *options, "--", self._program]
        with started(line, work / "showmap.log", environment()) as process:
            process.wait()  # the status is the last input's
        shutil.rmtree(work / "judged")
        return {row.partition(":")[0] for row in (work / "map").read_text().split()}


class Truzz:
    def __init__(self, library: Library, fuzzer: Path):
        self._fuzzer = fuzzer
        self._harness = library.build("stock")

    def fuzz(self, trial: Trial) -> Result:
        return _run_campaign(self._fuzzer, trial, [], self._harness)

    def replay(self, trial: Trial) -> Result:
        replayer = self._fuzzer.parent / "bench_replay"
        rate = output_of(replayer, trial.inputs, trial.seconds, self._harness, cwd=trial.work)
        return Result(float(rate))
