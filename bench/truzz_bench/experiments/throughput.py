"""Executions a second and memory beside AFL++'s; or long runs beside native ones.

AFL++ runs binutils built with afl-clang-fast, and truzz-pt runs Debian's stock binaries. They take
turns on one core: first a campaign from the same seeds, in which they run different inputs, then a
replay of one sample of AFL++'s queue. Memory is the campaign's peak over all of its processes.

With --native, it sets the wall time of `truzz-pt edges` on two long runs, start-up and translation
included, against that of the program alone. Each is the best of its trials.
"""

import argparse
import lzma
import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from truzz_bench.arguments import add_count, add_programs
from truzz_bench.campaign import (
    AFL_FUZZ,
    Campaign,
    afl_version,
    build_tool,
    environment,
    find_fuzzer,
    spread_over,
)
from truzz_bench.system import (
    BenchError,
    UsageError,
    Word,
    install_packages,
    output_of,
    peak_memory,
    processor,
    started,
    work_folder,
)
from truzz_bench.table import Table
from truzz_bench.targets import BINUTILS, Target

SAMPLE_SIZE = 200  # queue entries that are replayed
REPLAY_SHARE = 1 / 6  # of a campaign's time
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
PLUGIN_FOLDERS = (Path("/usr/lib/bfd-plugins"), LIBRARIES / "bfd-plugins")
XZ_COPIES = 8  # of the compressed libraries, for a run of over a second


class Figures(NamedTuple):
    campaign: float  # executions a second
    replay: float
    memory: float  # MB


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_programs(parser, [*BINUTILS], ["readelf"])
    add_count(parser, "-t", "seconds", 60, "for each campaign; a replay takes a sixth of that")
    add_count(parser, "-n", "trials", 3, "for each program")
    parser.add_argument("-c", dest="core", type=int, help="the core to use (the last)")
    parser.add_argument(
        "--plugins",
        action="store_true",
        help="let both load the machine's linker plugins, which AFL++'s nm does for every input",
    )
    parser.add_argument("--native", action="store_true", help="time the long runs instead")


def _install(program: Path, prefix: Path, plugins: bool) -> Path:
    """binutils looks for plugins in ../lib from where it is, so both builds run from copies."""
    (prefix / "bin").mkdir(parents=True)
    (prefix / "lib/bfd-plugins").mkdir(parents=True)
    found = {plugin.name: plugin for folder in PLUGIN_FOLDERS for plugin in folder.glob("*")}
    for name, plugin in found.items() if plugins else ():
        (prefix / "lib/bfd-plugins" / name).symlink_to(plugin)
    return Path(shutil.copy(program, prefix / "bin" / program.name.removesuffix("-new")))


def _fuzz(campaign: Campaign, fuzzer: Path, options: Sequence[Word], command: list[str]) -> float:
    """Returns the peak memory in MB."""
    with campaign.start(fuzzer, options, command) as process:
        peak = peak_memory(process)
        campaign.finish(process)
    return peak


def _wall_time(command: Sequence[Word], log: Path) -> tuple[float, int]:
    """Returns the seconds and the status."""
    start = time.monotonic()
    with started(command, log, environment()) as process:
        status = process.wait()
    return time.monotonic() - start, status


def _replay_with_afl(sample: Path, command: list[str], executions: float) -> float:
    """afl-showmap reads a folder once, so it gets copies enough for about so many executions."""
    work, copies = sample.parent, int(executions / SAMPLE_SIZE) + 1
    for copy in range(copies):
        shutil.copytree(sample, work / "copies" / str(copy), copy_function=os.link)
    line = ["afl-showmap", "-q", "-C", "-t", "1000", "-i", "copies", "-o", "map", "--", *command]
    seconds, _ = _wall_time(line, work / "showmap.log")  # the status is the last input's
    if not (work / "map").exists() or not (work / "map").stat().st_size:
        raise BenchError("afl-showmap saw no edges")
    return copies * SAMPLE_SIZE / seconds


def _trial(
    fuzzer: Path, target: Target, work: Path, trial: int, options: argparse.Namespace
) -> tuple[Figures, Figures]:
    """Returns AFL++'s figures and ours."""
    their_command = target.command(_install(target.instrumented(), work / "afl", options.plugins))
    our_command = target.command(_install(target.stock, work / "stock", options.plugins))
    seeds = target.make_seeds(work / "seeds")
    limits = ["-i", seeds, "-s", trial, "-V", options.seconds]
    theirs, ours = Campaign(work / "theirs"), Campaign(work / "ours")
    their_memory = _fuzz(theirs, AFL_FUZZ, limits, their_command)
    our_memory = _fuzz(ours, fuzzer, limits, our_command)

    sample = work / "sample"
    sample.mkdir()
    for number, entry in enumerate(spread_over(theirs.files("queue"), SAMPLE_SIZE)):
        shutil.copy(entry, sample / str(number))
    seconds = options.seconds * REPLAY_SHARE
    their_replay = _replay_with_afl(sample, their_command, theirs.rate() * seconds)
    replayer = fuzzer.parent / "bench_replay"
    our_replay = float(output_of(replayer, sample, f"{seconds:.2f}", *our_command, cwd=work))
    return (
        Figures(theirs.rate(), their_replay, their_memory),
        Figures(ours.rate(), our_replay, our_memory),
    )


def _against_afl(fuzzer: Path, work: Path, options: argparse.Namespace) -> None:
    plugins = "shown" if options.plugins else "hidden"
    print(f"AFL++ {afl_version()}, {options.seconds} s, plugins {plugins}, on {processor()}\n")
    parts = ("Campaign", "Replay", "MB")
    titles = [title for part in parts for title in (f"{part}: AFL++", "truzz-pt", "Ratio")]
    table = Table(["Program"], titles)
    ratios = []
    for name in options.programs:
        for trial in range(1, options.trials + 1):
            both = _trial(fuzzer, BINUTILS[name], work / "trial", trial, options)
            shutil.rmtree(work / "trial")
            pairs = list(zip(*both, strict=True))
            ratios.append([ours / theirs for theirs, ours in pairs])
            cells = ((f"{a:,.0f}", f"{b:,.0f}", f"{b / a:.2f}") for a, b in pairs)
            table.row(name, *(cell for three in cells for cell in three))
    means = (f"{geometric_mean(column):.2f}" for column in zip(*ratios, strict=True))
    table.row("geometric mean", *(cell for mean in means for cell in ("", "", mean)))


def _silent_seconds(command: Sequence[Word], work: Path) -> float:
    silenced = ["sh", "-c", 'exec "$@" >/dev/null', "sh", *command]
    seconds, status = _wall_time(silenced, work / "run.log")
    if status != 0:
        raise BenchError(f"{command[0]} failed: {(work / 'run.log').read_text()}")
    return seconds


def _against_native(fuzzer: Path, work: Path, trials: int) -> None:
    libc = LIBRARIES / "libc.so.6"
    files = [libc, LIBRARIES / "libm.so.6", *sorted(LIBRARIES.glob("libbfd-*.so"))]
    files += [Path("/usr/bin/bash"), Path("/usr/bin/readelf")]
    archive = work / "large.xz"
    archive.write_bytes(lzma.compress(b"".join(file.read_bytes() for file in files)) * XZ_COPIES)
    (work / "empty").touch()
    # The files are larger than an input may be, so they are plain arguments.
    traced: list[Word] = [fuzzer, "edges", "-t", 600_000, "-i", "empty", "--"]

    table = Table(["Program"], ["Native, s", "Translated, s", "Ratio"])
    for command in ["xz", "-dc", str(archive)], ["objdump", "-D", str(libc)]:
        times = [
            (_silent_seconds(command, work), _silent_seconds([*traced, *command], work))
            for _ in range(trials)
        ]
        native, ours = min(pair[0] for pair in times), min(pair[1] for pair in times)
        table.row(" ".join(command[:2]), f"{native:.2f}", f"{ours:.2f}", f"{ours / native:.2f}")


def run(options: argparse.Namespace) -> None:
    allowed = os.sched_getaffinity(0)
    core = max(allowed) if options.core is None else options.core
    if core not in allowed:
        raise UsageError(f"-c takes one of the cores {sorted(allowed)}")
    fuzzer = find_fuzzer()
    install_packages("product", "targets", "xz")
    if not options.native:
        build_tool(fuzzer, "bench_replay")
        for name in options.programs:
            BINUTILS[name].instrumented()  # while the build still has every core

    os.sched_setaffinity(0, {core})
    with work_folder() as work:
        if options.native:
            _against_native(fuzzer, work, options.trials)
        else:
            _against_afl(fuzzer, work, options)
