"""What threads cost: one parser in several forms, and real programs under two builds.

The parser of bench/parser_forms.c is fuzzed as it is, in a new thread for each input, in a pool
that a slow start-up has made along with a log file, and with its input in argv. Each form's speed
is given as a ratio to the plain one's in the same trial.

Given OLD, five real programs are fuzzed under that build too, and the ratio is this build's speed
over OLD's. All figures are medians of trials on one core, in which the order of campaigns rotates.
"""

import argparse
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from truzz_bench.arguments import add_count, executable
from truzz_bench.campaign import Campaign, find_fuzzer
from truzz_bench.system import ROOT, BenchError, install_packages, output_of, work_folder
from truzz_bench.table import Table
from truzz_bench.targets import PARSERS

# By the parser's name for each: its title, and the fuzzer's options. The first is the baseline.
FORMS: dict[str, tuple[str, list[str]]] = {
    "plain": ("plain", []),
    "thread": ("a new thread for each input", []),
    "pool": ("a pool, a log and a slow start-up", []),
    "argument": ("`--input argv`", ["--input", "argv"]),
}
SEED = '[1, -2.5, "a\\"b", [true, false], []]'
PROGRAMS = ("shfmt", "gojq", "zstd", "xz", "clang")


@dataclass(frozen=True)
class Entrant:
    fuzzer: Path
    seeds: Path
    command: Sequence[str]
    options: Sequence[str] = ()


@dataclass(frozen=True)
class Trial:
    rate: float
    reset: str
    stability: float  # percent


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "old", metavar="OLD", nargs="?", type=executable, help="another build of truzz-pt"
    )
    add_count(parser, "-t", "seconds", 10, "for each campaign")
    add_count(parser, "-n", "trials", 5, "of each")


def _fuzz(entrant: Entrant, number: int, seconds: int, work: Path) -> Trial:
    campaign = Campaign(work / "out")
    limits = ["-s", str(number), "-V", str(seconds)]
    campaign.run(entrant.fuzzer, ["-i", entrant.seeds, *entrant.options, *limits], entrant.command)
    figures = campaign.statistics()
    trial = Trial(campaign.rate(), figures["reset_mode"], float(figures["stability"].rstrip("%")))
    shutil.rmtree(campaign.folder)
    return trial


def _interleave(
    entrants: Sequence[Entrant], work: Path, options: argparse.Namespace
) -> list[list[Trial]]:
    """Returns the trials of each entrant."""
    trials: list[list[Trial]] = [[] for _ in entrants]
    for number in range(options.trials):
        for turn in range(len(entrants)):
            index = (number + turn) % len(entrants)
            trials[index].append(_fuzz(entrants[index], number + 1, options.seconds, work))
    return trials


def _summary(trials: Sequence[Trial]) -> tuple[str, str, int]:
    """The reset modes, the stability and the rate."""
    resets = " or ".join(sorted({trial.reset for trial in trials}))
    stability = median(trial.stability for trial in trials)
    return resets, f"{stability:.2f}%", round(median(trial.rate for trial in trials))


def _ratio(trials: Sequence[Trial], baselines: Sequence[Trial]) -> str:
    if not all(baseline.rate for baseline in baselines):
        raise BenchError("a campaign made no run; raise -t")
    ratios = (trial.rate / base.rate for trial, base in zip(trials, baselines, strict=True))
    return f"{median(ratios):#.3g}"


def _compare_forms(fuzzer: Path, work: Path, options: argparse.Namespace) -> None:
    parser, seed = work / "parser", work / "seed"
    output_of("gcc", "-O2", "-pthread", ROOT / "bench/parser_forms.c", "-o", parser)
    seed.write_text(SEED)
    entrants = [
        Entrant(fuzzer, seed, [str(parser), form, "@@"], extra)
        for form, (_, extra) in FORMS.items()
    ]
    results = _interleave(entrants, work, options)
    table = Table(["Form", "Reset"], ["Stability", "Executions a second", "To plain"])
    for (title, _), trials in zip(FORMS.values(), results, strict=True):
        table.row(title, *_summary(trials), _ratio(trials, results[0]))


def _compare_builds(builds: Sequence[Path], work: Path, options: argparse.Namespace) -> None:
    table = Table(["Command", "Build", "Reset"], ["Stability", "Executions a second", "To OLD"])
    for target in (PARSERS[name] for name in PROGRAMS):
        seeds = target.make_seeds(work / target.name)
        entrants = [Entrant(build, seeds, target.command()) for build in builds]
        old, new = _interleave(entrants, work, options)
        table.row(f"`{target.name} {target.arguments}`", "OLD", *_summary(old))
        table.row("", "this", *_summary(new), _ratio(new, old))


def run(options: argparse.Namespace) -> None:
    fuzzer = find_fuzzer()
    install_packages("product", *(["threads"] if options.old else []))
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with work_folder() as work:
        new = shutil.copy(fuzzer, work / "new")  # a copy, which no rebuild can change
        _compare_forms(new, work, options)
        if options.old:
            print()
            _compare_builds([shutil.copy(options.old, work / "old"), new], work, options)
