"""-j beside as many independent instances, in executions and in coverage.

Edges are those of the queues, as `truzz-pt edges` counts them. The check fails unless, summed over
the trials, -j has 95% of the instances' executions, and more edges than the best of them.
"""

import argparse
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from truzz_bench.arguments import add_count, add_programs
from truzz_bench.campaign import Campaign, find_fuzzer
from truzz_bench.system import BenchError, fields_of, install_packages, words, work_folder
from truzz_bench.table import Table
from truzz_bench.targets import PAPER

LEAST_RATIO = 0.95


class Figures(NamedTuple):
    lone_executions: int  # of all instances
    executions: int
    lone_edges: int  # of the best instance
    edges: int

    def cells(self) -> list[str | int]:
        ratio = f"{self.executions / self.lone_executions:.2f}"
        return [self.lone_executions, self.executions, ratio, self.lone_edges, self.edges]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_programs(parser, [*PAPER], ["readelf"])
    add_count(parser, "-t", "seconds", 60, "for each campaign")
    add_count(parser, "-n", "trials", 3, "for each program")
    add_count(parser, "-j", "workers", 2, "and instances")


def _executions(campaign: Campaign) -> int:
    files = campaign.folder.glob("*/fuzzer_stats")
    return sum(int(fields_of(file)["execs_done"]) for file in files)


def _edges(fuzzer: Path, campaign: Campaign, command: list[str]) -> int:
    queues = campaign.folder.with_suffix(".queues")
    queues.mkdir()
    for queue in campaign.folder.glob("*/queue"):
        (queues / queue.parent.name).symlink_to(queue)
    line = words([fuzzer, "edges", "-i", queues, "--", *command])
    result = subprocess.run(line, cwd=queues.parent, capture_output=True, check=False)
    if result.returncode != 0:
        raise BenchError(f"the edges of {queues} are incomplete: {result.stderr.decode().strip()}")
    return len(result.stdout.splitlines())


def _trial(
    fuzzer: Path, command: list[str], work: Path, trial: int, options: argparse.Namespace
) -> Figures:
    seed, limit = trial * options.workers, ["-V", options.seconds]
    instances = [Campaign(work / f"lone-{i}") for i in range(options.workers)]
    with ExitStack() as stack:
        running = {
            instance: stack.enter_context(instance.start(fuzzer, ["-s", seed + i, *limit], command))
            for i, instance in enumerate(instances)
        }
        for instance, process in running.items():
            instance.finish(process)
    joint = Campaign(work / "joint")
    joint.run(fuzzer, ["-j", options.workers, "-s", seed, *limit], command)
    return Figures(
        sum(_executions(instance) for instance in instances),
        _executions(joint),
        max(_edges(fuzzer, instance, command) for instance in instances),
        _edges(fuzzer, joint, command),
    )


def run(options: argparse.Namespace) -> None:
    fuzzer = find_fuzzer()
    install_packages("targets")
    joint = f"-j {options.workers}"
    titles = ["Executions: instances", joint, "Ratio", "Edges: best instance", joint]
    table = Table(["Program", "Trial"], titles)
    short = []
    with work_folder() as work:
        for name in options.programs:
            trials = []
            for trial in range(1, options.trials + 1):
                (work / name).mkdir()
                trials.append(_trial(fuzzer, PAPER[name].command(), work / name, trial, options))
                shutil.rmtree(work / name)
                table.row(name, trial, *trials[-1].cells())
            mean = Figures(*(sum(column) // len(trials) for column in zip(*trials, strict=True)))
            table.row(name, "mean", *mean.cells())
            if (
                mean.executions < LEAST_RATIO * mean.lone_executions
                or mean.edges <= mean.lone_edges
            ):
                short.append(name)
    if short:
        raise BenchError(f"{joint} falls short on: {' '.join(short)}")
