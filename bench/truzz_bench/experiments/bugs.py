"""The Truzz paper's search for bugs, on its versions of the programs, with and without Truzz.

Campaigns run one at a time, and are bounded by CPU time, so the machine need not be quiet. All of a
program's crashes are then triaged together. Each bug has the number of campaigns that found it,
and the medians of the executions and CPU seconds that those took. "Seen by" is the signal of a
native run, if there is one. The paper counted no other bugs.

The default programs are those in which the paper found bugs.
"""

import argparse
import json
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from truzz_bench.arguments import LARGEST_COUNT, add_count, add_programs, one_of
from truzz_bench.campaign import HOSTS, Campaign, find_fuzzer
from truzz_bench.paper_versions import paper_command
from truzz_bench.system import (
    UsageError,
    Word,
    cpu_seconds,
    ends_within,
    install_packages,
    output_of,
    say,
    work_folder,
)
from truzz_bench.table import Table
from truzz_bench.targets import PAPER

SIDES: dict[str, list[str]] = {"truzz": [], "plain": ["--no-byte-analysis", "--no-seed-rank"]}
PAPER_BUGS = {"readelf": (1, 1), "size": (0, 2), "strip": (3, 0), "tiff2bw": (9, 7)}  # by side
POLL_SECONDS = 0.25
TIMEOUT_MS = 100  # a calibrated one would take waiting for a busy core as a hang
TIMES_FILE = "cpu_seconds.json"  # in an instance: when each of its crashes was saved


class Cost(NamedTuple):
    executions: int
    seconds: float


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_programs(parser, [*PAPER], [*PAPER_BUGS])
    add_count(parser, "-t", "seconds", 45, "of CPU time for each campaign")
    add_count(parser, "-n", "trials", 3, "campaigns for each program and side")
    parser.add_argument("-H", dest="host", type=one_of(["auto", *HOSTS]), default="auto")
    meaning = "keep the campaigns in DIR, and run only those that it lacks"
    parser.add_argument("-o", dest="kept", metavar="DIR", type=Path, help=meaning)


def _fuzz(fuzzer: Path, options: list[Word], name: str, seconds: int, work: Path) -> Path:
    """Returns the campaign's instance."""
    seeds = PAPER[name].make_seeds(work / "seeds")
    campaign, times = Campaign(work / "out"), dict[str, float]()
    # Given -s and -E, the fuzzer shares out its effort by counts, and not by the clock.
    limits: list[Word] = ["-i", seeds, "-E", LARGEST_COUNT, "-t", TIMEOUT_MS]
    with campaign.start(fuzzer, [*options, *limits], paper_command(name)) as process:
        used = 0.0
        while used < seconds and not ends_within(process, POLL_SECONDS):
            used = max(used, cpu_seconds(process.pid))
            times = {crash.name: used for crash in campaign.files("crashes")} | times
        process.terminate()
        campaign.finish(process)
    times = {crash.name: used for crash in campaign.files("crashes")} | times
    (campaign.folder / "default" / TIMES_FILE).write_text(json.dumps(times))
    return campaign.folder / "default"


def _run_missing(fuzzer: Path, results: Path, options: argparse.Namespace) -> None:
    settings, record = f"-H {options.host} -t {options.seconds}", results / "settings"
    if record.exists() and record.read_text() != settings:
        raise UsageError(f"{results} has campaigns with {record.read_text()}; give another -o")
    results.mkdir(parents=True, exist_ok=True)
    record.write_text(settings)
    for trial in range(1, options.trials + 1):
        for name in options.programs:
            for side, switches in SIDES.items():
                if (kept := results / name / f"{side}-{trial}").exists():
                    continue
                say(f"fuzzing {name}: {kept.name}")
                kept.parent.mkdir(exist_ok=True)
                with work_folder() as work:
                    line: list[Word] = ["--host", options.host, "-s", trial, *switches]
                    shutil.move(_fuzz(fuzzer, line, name, options.seconds, work), kept)


def first_finds(crashes: Iterable[Path], side: str) -> list[Cost]:
    """What the earliest of these crashes cost, in each of the side's campaigns that has any."""
    firsts: dict[Path, Cost] = {}
    for crash in crashes:
        instance = crash.parents[1]
        if instance.name.startswith(side):
            executions = re.findall(r",execs:(\d+)", crash.name)[0]
            seconds = json.loads((instance / TIMES_FILE).read_text())[crash.name]
            cost = Cost(int(executions), seconds)
            firsts[instance] = min(cost, firsts.get(instance, cost))
    return [*firsts.values()]


def _triage(fuzzer: Path, name: str, folder: Path) -> list[dict[str, Any]]:
    if not any(folder.glob("*/crashes/id:*")):
        return []
    triage: list[Word] = [fuzzer, "triage", folder, "--json", "--no-minimise"]
    verdict = json.loads(output_of(*triage, "--", *paper_command(name)))
    for crash in verdict["not_reproduced"] + verdict["not_examined"]:
        say(f"is not counted: {crash['input']}: {crash['reason']}")
    return [*verdict["bugs"]]


def _seen_by(bug: dict[str, Any]) -> str:
    return str(bug["signal_name"] or ("heap checker" if bug["heap_checker"] else "memory limit"))


def _cells(costs: list[Cost]) -> list[str | int]:
    if not costs:
        return [0, "", ""]
    executions = round(median(cost.executions for cost in costs))
    return [len(costs), executions, f"{median(cost.seconds for cost in costs):.1f}"]


def _report(fuzzer: Path, results: Path, names: list[str]) -> None:
    costs = ["Executions", "CPU seconds"]
    table = Table(["Program", "Bug", "Seen by"], ["With Truzz", *costs, "Without", *costs])
    counts = {}
    for name in names:
        counts[name] = [0] * len(SIDES)
        for bug in _triage(fuzzer, name, results / name):
            finds = [first_finds(map(Path, bug["inputs"]), side) for side in SIDES]
            cells = [cell for side in finds for cell in _cells(side)]
            table.row(name, bug["title"], _seen_by(bug), *cells)
            counts[name] = [n + bool(side) for n, side in zip(counts[name], finds, strict=True)]
    print()
    table = Table(["Program"], ["Bugs with Truzz", "The paper's", "Without", "The paper's"])
    for name, ours in counts.items():
        papers = PAPER_BUGS.get(name, (0, 0))
        table.row(name, *(count for pair in zip(ours, papers, strict=True) for count in pair))


def run(options: argparse.Namespace) -> None:
    fuzzer = find_fuzzer()
    install_packages("product", "targets")
    with work_folder() as work:
        results = (options.kept or work).resolve()
        _run_missing(fuzzer, results, options)
        _report(fuzzer, results, [*dict.fromkeys(options.programs)])
