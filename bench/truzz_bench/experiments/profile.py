"""Where a campaign's time goes: to the target's translated code, or to us.

Each program is fuzzed on one core, which perf samples after a warm-up. Only samples in the fuzzer's
processes count. "Ours" is all but the translated code, so it includes what the kernel does for the
target. The check fails unless ours is under half.

Executions are counted between the two updates of fuzzer_stats that enclose the recording.

It needs root, or a kernel.perf_event_paranoid of 0 or less.
"""

import argparse
import os
import re
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from truzz_bench.arguments import add_count, add_programs
from truzz_bench.campaign import Campaign, find_fuzzer
from truzz_bench.system import (
    BenchError,
    Word,
    descendants,
    ends_within,
    install_packages,
    output_of,
    work_folder,
)
from truzz_bench.table import Table
from truzz_bench.targets import PAPER, PARSERS, Target

TARGETS = PARSERS | PAPER
DEFAULT = ["file", "perl", "python3", "ffprobe", "rg", "clang"]
PLACES = TRANSLATED, RUNTIME, KERNEL, FUZZER = (
    "Translated code",
    "Runtime",
    "Kernel",
    "Fuzzer and supervisor",
)
SAMPLES_A_SECOND = 997
KERNEL_START = 1 << 63
UPDATE_SECONDS = 60  # for which a new fuzzer_stats is awaited; one is due every 5

FORK = re.compile(r" *(?P<parent>\d+) +PERF_RECORD_FORK\((?P<child>\d+):")
SAMPLE = re.compile(r" *(?P<pid>\d+) +(?P<address>[0-9a-f]+) \((?P<mapping>.*)\)")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_programs(parser, [*TARGETS], DEFAULT)
    add_count(parser, "-w", "warm_up", 25, "seconds before the recording")
    add_count(parser, "-t", "seconds", 15, "for each recording")


def _place(address: int, mapping: str) -> str:
    if address >= KERNEL_START:
        return KERNEL
    if "truzz-pt-shared" in mapping:
        return TRANSLATED
    return RUNTIME if "truzz-pt-runtime" in mapping else FUZZER


def count_samples(script: str, pids: Iterable[int]) -> Counter[str]:
    """By place, in those processes and in all that they start."""
    family, counts = set(pids), Counter[str]()
    for line in script.splitlines():
        if (fork := FORK.match(line)) and int(fork["parent"]) in family:
            family.add(int(fork["child"]))
        elif (sample := SAMPLE.match(line)) and int(sample["pid"]) in family:
            counts[_place(int(sample["address"], 16), sample["mapping"])] += 1
    return counts


def _await_update(campaign: Campaign, process: subprocess.Popen[bytes]) -> tuple[float, int]:
    """Returns the time and the executions of the first fuzzer_stats to be written from now."""
    path, start = campaign.folder / "default/fuzzer_stats", time.time()
    while not path.exists() or path.stat().st_mtime < start:
        if ends_within(process, 0.1) or time.time() > start + UPDATE_SECONDS:
            raise campaign.failure("stopped early")
    return path.stat().st_mtime, campaign.count("execs_done")


def _profile(
    fuzzer: Path, target: Target, work: Path, options: argparse.Namespace
) -> tuple[float, Counter[str]]:
    """Returns the executions a second, and the samples."""
    campaign, data = Campaign(work / "out"), work / "perf.data"
    seeds = target.make_seeds(work / "seeds")
    # Sampling the core costs less than following processes, whose every switch would set a timer.
    record: list[Word] = ["perf", "record", "--quiet", "--no-buildid", "-o", data]
    record += ["-e", "cpu-clock", "-F", SAMPLES_A_SECOND, "-C", *os.sched_getaffinity(0)]
    with campaign.start(fuzzer, ["-i", seeds, "-s", 1], target.command()) as process:
        ends_within(process, options.warm_up)
        start, before = _await_update(campaign, process)
        family = [process.pid, *descendants(process.pid)]
        output_of(*record, "sleep", options.seconds)
        end, after = _await_update(campaign, process)
    script = output_of("perf", "script", "-i", data, "-F", "pid,ip,dso", "--show-task-events")
    if not (counts := count_samples(script, family)):
        raise BenchError(f"perf took no sample of {target.name}")
    return (after - before) / (end - start), counts


def run(options: argparse.Namespace) -> None:
    fuzzer = find_fuzzer()
    install_packages("perf", "targets", "programs")
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    table = Table(["Program"], ["Executions a second", *PLACES, "Ours"])
    failures = []
    with work_folder() as work:
        for name in dict.fromkeys(options.programs):
            (work / name).mkdir()
            rate, counts = _profile(fuzzer, TARGETS[name], work / name, options)
            shares = [counts[place] / counts.total() for place in PLACES]
            ours = 1 - counts[TRANSLATED] / counts.total()
            table.row(name, round(rate), *(f"{share:.1%}" for share in (*shares, ours)))
            if ours < 0.5:
                shutil.rmtree(work / name)
            else:
                failures.append(name)
        if failures:
            raise BenchError(f"half of the time or more is ours in: {' '.join(failures)}")
