"""Two builds of truzz-pt side by side: whether they find the same, and which is faster.

First each host runs the same -s and -E under both, and the queues must be identical, in contents
and in names apart from their times. Then the default host is timed in pairs of such campaigns on
one core, the builds taking turns to go first. The ratio is NEW's executions a second over OLD's,
start-up included, as a geometric mean with its 95% confidence interval.
"""

import argparse
import os
import re
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from truzz_bench.arguments import add_count, add_programs, executable, names, one_of
from truzz_bench.campaign import HOSTS, Campaign
from truzz_bench.system import BenchError, UsageError, install_packages, work_folder
from truzz_bench.table import Table
from truzz_bench.targets import PAPER

ALL_HOSTS = ("auto", *HOSTS)
# MOpt measures its lull by the clock, so it repeats only if the lull is longer than the campaign.
HOST_OPTIONS = {"mopt": ["-L", "1000"]}

Queue = list[tuple[str, bytes]]


@dataclass(frozen=True)
class Outcome:
    rate: float
    queue: Queue


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", type=executable, help="a build of truzz-pt")
    parser.add_argument("new", metavar="NEW", type=executable, help="another")
    add_programs(parser, [*PAPER], ["readelf"])
    add_count(parser, "-E", "executions", 100_000, "for each campaign")
    add_count(parser, "-n", "pairs", 10, "that are timed")
    parser.add_argument(
        "-H",
        dest="hosts",
        type=lambda text: [one_of(ALL_HOSTS)(name) for name in names(text)],
        default=ALL_HOSTS,
        help="whose queues are compared, separated by commas; '' for none (all)",
    )
    parser.add_argument("--queues-only", action="store_true", help="time nothing")


def _fuzz(fuzzer: Path, program: str, host: str, seed: int, executions: int, work: Path) -> Outcome:
    """Every campaign has the same folder, since a target may examine its input's path."""
    campaign = Campaign(work / "out")
    options = ["--host", host, *HOST_OPTIONS.get(host, []), "-s", str(seed), "-E", str(executions)]
    start = time.monotonic()
    campaign.run(fuzzer, ["-i", work / program, *options], PAPER[program].command())
    rate = campaign.count("execs_done") / (time.monotonic() - start)
    entries = campaign.files("queue")
    queue = [(re.sub(r",time:\d+", "", entry.name), entry.read_bytes()) for entry in entries]
    shutil.rmtree(campaign.folder)
    return Outcome(rate, queue)


def _first_difference(old: Queue, new: Queue) -> int | None:
    if old == new:
        return None
    differing = (i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _compare_queues(builds: Sequence[Path], work: Path, options: argparse.Namespace) -> list[str]:
    """Returns where they differ."""
    table = Table(["Program", "Host"], ["OLD's entries", "NEW's", "Queues"])
    differing = []
    for program in options.programs:
        for host in options.hosts:
            old, new = (
                _fuzz(build, program, host, 1, options.executions, work).queue for build in builds
            )
            entry = _first_difference(old, new)
            verdict = "identical" if entry is None else f"DIFFER from entry {entry}"
            table.row(program, host, len(old), len(new), verdict)
            if entry is not None:
                differing.append(f"{host} on {program}")
    print()
    return differing


def _compare_speed(builds: Sequence[Path], work: Path, options: argparse.Namespace) -> None:
    install_packages("statistics")
    from truzz_bench import stats  # needs those packages

    table = Table(["Program"], ["OLD's executions a second", "NEW's", "Ratio", "95% interval"])
    for program in options.programs:
        rates: tuple[list[float], list[float]] = [], []
        for pair in range(1, options.pairs + 1):
            for side in (0, 1) if pair % 2 else (1, 0):
                outcome = _fuzz(builds[side], program, "auto", pair, options.executions, work)
                rates[side].append(outcome.rate)
        ratio = stats.mean_ratio([new / old for old, new in zip(*rates, strict=True)])
        medians = (round(median(side)) for side in rates)
        table.row(program, *medians, f"{ratio.value:.3f}", f"{ratio.low:.3f} to {ratio.high:.3f}")


def run(options: argparse.Namespace) -> None:
    if options.pairs < 2:
        raise UsageError("an interval takes at least two pairs; raise -n")
    install_packages("product", "targets")
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with work_folder() as work:
        # Copies, which no rebuild can change, and whose paths are of one length.
        builds = [shutil.copy(options.old, work / "old"), shutil.copy(options.new, work / "new")]
        for program in {*options.programs}:
            PAPER[program].make_seeds(work / program)
        differing = _compare_queues(builds, work, options) if options.hosts else []
        if not options.queues_only:
            _compare_speed(builds, work, options)
    if differing:
        raise BenchError(f"the queues differ: {', '.join(differing)}")
