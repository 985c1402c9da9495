"""New edges on interpreters: two builds of truzz-pt with no grammar, and the second with one.

Each campaign has one core, and the three take turns. New edges are those that its queue reaches and
its seeds do not, as NEW's `edges` counts them in every case. Figures are medians over the trials,
and the ratios are to OLD's. `jq` reads JSON, and `jq-filter` a program in its own language, for
which there is no grammar. The other programs read binary formats, and show that those are no worse
off with the defaults.
"""

import argparse
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from truzz_bench.arguments import add_count, add_programs, executable
from truzz_bench.campaign import Campaign, edges_of
from truzz_bench.system import Word, install_packages, processor, work_folder
from truzz_bench.table import Table
from truzz_bench.targets import HELD_OUT, PAPER, Target


@dataclass(frozen=True)
class Language:
    target: Target
    grammar: str | None


LANGUAGES = {
    "sqlite3": Language(Target("sqlite3", "-safe -batch :memory:", "sql-set"), "sql"),
    "mujs": Language(Target("mujs", "@@", "js"), "javascript"),
    "duk": Language(Target("duk", "@@", "js"), "javascript"),
    "jq": Language(Target("jq", ". @@", "json"), "json"),
    "jq-filter": Language(Target("jq", "-n -f @@", "jq"), None),
}
BINARY = {
    name: Language((PAPER | HELD_OUT)[name], None)
    for name in ("readelf", "djpeg", "tiff2bw", "giftext", "pngcheck")
}
PROGRAMS = LANGUAGES | BINARY


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", type=executable, help="a build of truzz-pt")
    parser.add_argument("new", metavar="NEW", type=executable, help="another")
    add_programs(parser, [*PROGRAMS], [*LANGUAGES])
    add_count(parser, "-t", "seconds", 60, "for each campaign")
    add_count(parser, "-n", "trials", 3, "of each kind on each program")


def _measure(language: Language, work: Path, options: argparse.Namespace) -> list[float]:
    """The seeds' edges, and the new ones of each kind of campaign."""
    target = language.target
    seeds = target.make_seeds(work / "seeds")
    known = edges_of(options.new, seeds, target.command())
    plain: list[Word] = [] if language in BINARY.values() else ["--grammar", "none"]
    kinds: list[tuple[Path, list[Word]]] = [(options.old, []), (options.new, plain)]
    if language.grammar:
        kinds.append((options.new, ["--grammar", language.grammar]))
    counts: list[list[int]] = [[] for _ in kinds]
    for trial in range(1, options.trials + 1):
        for (fuzzer, more), own in zip(kinds, counts, strict=True):
            line: list[Word] = ["-i", seeds, "-s", trial, "-V", options.seconds, *more]
            campaign = Campaign(work / "out").run(fuzzer, line, target.command())
            own.append(len(edges_of(options.new, campaign.queue, target.command()) - known))
            shutil.rmtree(campaign.folder)
    shutil.rmtree(seeds)
    return [len(known), *(median(own) for own in counts)]


def run(options: argparse.Namespace) -> None:
    install_packages("product", "languages", "targets", "held_out")
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print(f"New edges in {options.trials} campaigns of {options.seconds} s, on {processor()}\n")
    table = Table(["Program"], ["Seeds' edges", "OLD", "NEW", "Ratio", "With a grammar", "Ratio"])
    with work_folder() as work:
        for name in options.programs:
            known, old, *others = _measure(PROGRAMS[name], work, options)
            cells: list[str | int] = [round(known), round(old)]
            for edges in others:
                cells += [round(edges), f"{edges / old:.2f}" if old else ""]
            table.row(name, *cells)
