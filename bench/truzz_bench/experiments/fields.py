"""What field maps gain on binary formats: the default beside --no-byte-analysis, in equal time.

Each campaign has one core, and the two kinds of a trial run on the same one, taking turns to go
first. New edges are those that a campaign's queue reaches and its seeds do not, as `edges` counts
them. Figures are medians over the trials. On one program p is Mann and Whitney's, and over all of
them van Elteren's.
"""

import argparse
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

from truzz_bench.arguments import add_count, add_programs
from truzz_bench.campaign import Campaign, edges_of, find_fuzzer
from truzz_bench.system import Word, install_packages, processor, work_folder
from truzz_bench.table import Table
from truzz_bench.targets import Target

TUNED = {
    "RIFF": Target("webpinfo", "-diag -bitstream_info @@", "webp"),
    "ISO-media": Target("heif-info", "@@", "avif"),
    "DER": Target("certtool", "-i --inder --infile @@", "der"),
    "ZIP": Target("unzip", "-t @@", "zip"),
    "ELF": Target("readelf", "-a @@", "elf-set"),
    "TIFF": Target("tiffinfo", "-D @@", "tiff"),
    "PNG": Target("pngtopam", "@@", "png"),
}
# Nothing is to be tuned on these.
HELD_OUT = {
    "Ogg": Target("ogginfo", "-v @@", "ogg"),
    "WebAssembly": Target("wasm2wat", "@@", "wasm"),
    "JPEG-2000": Target("opj_dump", "-i @@", "jp2"),
}
FORMATS = TUNED | HELD_OUT
KINDS: tuple[list[Word], list[Word]] = (["--no-byte-analysis"], [])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_programs(parser, [*FORMATS], [*FORMATS])
    add_count(parser, "-t", "seconds", 24, "for each campaign")
    add_count(parser, "-n", "trials", 5, "of each kind on each format")
    add_count(parser, "-j", "jobs", 1, "trials at a time")


def _run_trial(fuzzer: Path, target: Target, seeds: Path, trial: int, seconds: int) -> list[int]:
    """The new edges without a map, and with one."""
    known = edges_of(fuzzer, seeds, target.command())
    counts = [0, 0]
    for kind in (trial % 2, 1 - trial % 2):
        line: list[Word] = ["-i", seeds, "-s", trial, "-V", seconds, *KINDS[kind]]
        campaign = Campaign(seeds.with_name(f"out{trial}")).run(fuzzer, line, target.command())
        counts[kind] = len(edges_of(fuzzer, campaign.queue, target.command()) - known)
        shutil.rmtree(campaign.folder)
    return counts


def run(options: argparse.Namespace) -> None:
    fuzzer = find_fuzzer()
    install_packages("formats", "statistics")
    from truzz_bench import stats  # needs those packages

    cores: SimpleQueue[int] = SimpleQueue()
    for core in os.sched_getaffinity(0):
        cores.put(core)
    pool = ThreadPoolExecutor(
        min(options.jobs, cores.qsize()), initializer=lambda: os.sched_setaffinity(0, {cores.get()})
    )
    print(f"New edges in {options.trials} campaigns of {options.seconds} s, on {processor()}\n")
    table = Table(["Format", "Program"], ["Without", "Range", "With", "Range", "Ratio", "p"])
    with work_folder() as work:
        trials = {}
        for name in options.programs:
            (work / name).mkdir()
            seeds = FORMATS[name].make_seeds(work / name / "seeds")
            trials[name] = [
                pool.submit(_run_trial, fuzzer, FORMATS[name], seeds, trial, options.seconds)
                for trial in range(1, options.trials + 1)
            ]
        strata, ratios = [], []
        for name, futures in trials.items():
            blind, mapped = ([future.result()[kind] for future in futures] for kind in (0, 1))
            strata.append((mapped, blind))
            ratios.append(max(stats.median(mapped), 1) / max(stats.median(blind), 1))
            cells: list[str | int] = [name, f"`{FORMATS[name].name}`"]
            for counts in blind, mapped:
                cells += [round(stats.median(counts)), f"{min(counts):,} to {max(counts):,}"]
            table.row(*cells, f"{ratios[-1]:.2f}", f"{stats.mann_whitney(mapped, blind):.3f}")
        mean, p = stats.geometric_mean(ratios), stats.van_elteren(strata)
        table.row("geometric mean", *[""] * 5, f"{mean:.2f}", f"{p:.2g}")
