"""Real programs as Debian ships them: whether they run as natively, and how they fuzz.

Each program's seeds must give their native output and status under `run` with both resets. It is
then fuzzed from them. Its speed is also given as a ratio to native runs of a seed, each in a new
process. "Threads" are those that a native run of the seed starts on one core.

The check fails if coverage does not grow, if stability is below 99%, if a program of the group
`threaded` starts no thread, or if a crash is false: one that neither a native run repeats nor
valgrind confirms. The checker's reports of kinds that valgrind cannot see are left to `heap`.

With --replay, every queue entry must give its native stdout, stderr and status under `run` too. An
entry is unsteady if native runs disagree among themselves, and then only its status is compared.
"""

import argparse
import shutil
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from truzz_bench.arguments import add_count, add_programs
from truzz_bench.campaign import Campaign, find_fuzzer
from truzz_bench.replay import Replayer, valgrind_can_see
from truzz_bench.system import BenchError, install_packages, say, work_folder
from truzz_bench.table import Table
from truzz_bench.targets import PAPER, PARSERS, THREADED, Target

TARGETS = PARSERS | PAPER
GROUPS = {"parsers": sorted(PARSERS), "threaded": [*THREADED], "paper": [*PAPER]}
LEAST_STABILITY = 99  # percent
NATIVE_SECONDS = 0.5  # for which native runs are timed
STEADINESS_RUNS = 5  # native runs that must agree before a difference is held against us

Row = list[str | int]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_programs(parser, [*GROUPS, *TARGETS], ["parsers"])
    add_count(parser, "-t", "seconds", 20, "for each campaign")
    add_count(parser, "-j", "jobs", 1, "programs at a time")
    parser.add_argument("--no-seeds", action="store_true", help="start from the built-in samples")
    parser.add_argument("--replay", action="store_true", help="compare every queue entry too")


def _check_seed(replayer: Replayer, seed: Path) -> None:
    native = replayer.native(seed)
    if native.status != 0:
        raise BenchError(f"it rejects its seed {seed.name}")
    for reset in "fork", "restore":
        traced = replayer.traced(seed, "--reset", reset)
        if (traced.status, traced.stdout) != (native.status, native.stdout):
            raise BenchError(f"it differs from its native run under --reset {reset}")


def _native_rate(target: Target, seed: Path, work: Path) -> float:
    copy, content = work / "native" / seed.name, seed.read_bytes()
    command = [word.replace("@@", str(copy)) for word in target.command()]
    runs, seconds = 0, 0.0
    while seconds < NATIVE_SECONDS:
        copy.parent.mkdir()  # anew for each run, as some programs replace their input
        copy.write_bytes(content)
        with copy.open("rb") as stdin:
            void, start = subprocess.DEVNULL, time.monotonic()
            subprocess.call(command, cwd=copy.parent, stdin=stdin, stdout=void, stderr=void)
        runs, seconds = runs + 1, seconds + time.monotonic() - start
        shutil.rmtree(copy.parent)
    return runs / seconds


def _compare_entry(replayer: Replayer, entry: Path) -> str:
    native, traced = replayer.native(entry), replayer.traced(entry)
    if native.status is not None and traced.status == native.status:
        if traced == native:
            return "same"
        if any(replayer.native(entry) != native for _ in range(STEADINESS_RUNS)):
            return "unsteady"
    say(f"differs from its native run: {entry}")
    return "different"


def _count_false_crashes(replayer: Replayer, campaign: Campaign) -> int:
    judged = filter(valgrind_can_see, campaign.files("crashes"))
    false = [crash for crash in judged if not replayer.confirms(crash)]
    for crash in false:
        say(f"is not confirmed: {crash}")
    return len(false) + campaign.count("saved_unconfirmed")


def _examine(
    fuzzer: Path, target: Target, work: Path, options: argparse.Namespace
) -> tuple[Row, list[str]]:
    """Returns the program's figures, and the criteria that it misses."""
    replayer = Replayer(fuzzer, target.command(), work / "replay")
    seeds = sorted(target.make_seeds(work / "seeds").iterdir())
    for seed in seeds:
        _check_seed(replayer, seed)
    threads = replayer.count_threads(seeds[0])
    limits = ["-V", options.seconds, *([] if options.no_seeds else ["-i", "seeds"])]
    campaign = Campaign(work / "out").run(fuzzer, limits, target.command())

    reset, stability = (campaign.statistics()[key] for key in ("reset_mode", "stability"))
    ratio = campaign.rate() / _native_rate(target, seeds[0], work)
    edges, false_crashes = campaign.count("edges_found"), _count_false_crashes(replayer, campaign)
    row: Row = [reset, threads, round(campaign.rate()), f"{ratio:.1f}", stability, edges]
    row += [campaign.count("saved_crashes"), false_crashes]
    entries = campaign.files("queue") if options.replay else []
    verdicts = Counter(_compare_entry(replayer, entry) for entry in entries)
    if options.replay:
        row += [len(entries), verdicts["different"], verdicts["unsteady"]]
    missed = {
        "coverage": edges <= int(campaign.history()[0][-1]),
        "stability": float(stability.rstrip("%")) < LEAST_STABILITY,
        "threads": target.name in THREADED and threads == 0,
        "crashes": false_crashes > 0,
        "output": verdicts["different"] > 0,
    }
    return row, [criterion for criterion, is_missed in missed.items() if is_missed]


def run(options: argparse.Namespace) -> None:
    names = [*dict.fromkeys(name for word in options.programs for name in GROUPS.get(word, [word]))]
    fuzzer = find_fuzzer()
    programs = ["programs"] if PARSERS.keys() & names else []
    install_packages("targets", "valgrind", "strace", *programs)
    titles = ["Threads", "Executions a second", "To native", "Stability", "Edges"]
    titles += ["Crashes", "False crashes"]
    titles += ["Entries", "Differ", "Unsteady"] if options.replay else []
    table = Table(["Command", "Reset"], titles)

    pool = ThreadPoolExecutor(options.jobs)  # not in a `with`, which would wait out an interrupt
    with work_folder() as work:

        def examine(name: str) -> tuple[Row, list[str]]:
            try:
                (work / name).mkdir()
                row, misses = _examine(fuzzer, TARGETS[name], work / name, options)
            except BenchError as error:
                return ["FAILED"], [str(error)]
            if not misses:
                shutil.rmtree(work / name)
            return row, misses

        failures = []
        for name, (row, misses) in zip(names, pool.map(examine, names), strict=True):
            table.row(f"`{name} {TARGETS[name].arguments}`", *row)
            failures += [f"{name}: {miss}" for miss in misses]
        if failures:
            raise BenchError("\n  ".join(["these did not pass:", *failures]))
