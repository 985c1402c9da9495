"""What --changed names and how soon it gets there, given a library without one of Debian's patches.

Both builds are stripped. A function counts as patched if the debug information of an unstripped
copy puts a changed line in it. exif, xmlwf or tiff2rgba is then fuzzed on the patched library from
one plain seed, with --changed and without. The figures are the executions until changed code runs
in a function, as a geometric mean over the functions that any trial reaches and the seed does not.
A trial that misses one counts twice its length for it. The check fails unless --changed is sooner
over all cases, or if it names more other functions than patched ones.
"""

import argparse
import json
import re
import struct
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from truzz_bench.arguments import add_count, add_programs
from truzz_bench.campaign import Campaign, environment, find_fuzzer
from truzz_bench.stats import geometric_mean, median, van_elteren
from truzz_bench.system import (
    ROOT,
    BenchError,
    Word,
    install_packages,
    output_of,
    say,
    words,
    work_folder,
)
from truzz_bench.table import Table


def _exif_seed() -> bytes:
    """A camera's name and a few tags, but no maker note."""

    def directory(*entries: tuple[int, int, int, int]) -> bytes:
        rows = b"".join(struct.pack("<HHII", *entry) for entry in entries)
        return struct.pack("<H", len(entries)) + rows + bytes(4)

    first = directory((0x010F, 2, 8, 68), (0x8769, 4, 1, 38))
    second = directory((0x8827, 3, 1, 100), (0x9286, 7, 64, 76))
    exif = b"Exif\0\0II*\0\x08\0\0\0" + first + second + b"Example\0" + b"ASCII\0\0\0".ljust(64)
    return b"\xff\xd8\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + b"\xff\xd9"


@dataclass(frozen=True)
class Case:
    package: str
    patch: str
    arguments: str
    seed: bytes


EXIF = "--show-mnote @@", _exif_seed()
TIFF = "-c none @@ /dev/null", (ROOT / "src/seeds/samples/rgb.tif").read_bytes()
XML = "@@", b'<?xml version="1.0"?><a b="1"><c/>text &amp; more</a>\n'

CASES = {
    "exif-load": Case("libexif", "CVE-2026-40385.patch", *EXIF),
    "exif-values": Case("libexif", "CVE-2026-40386.patch", *EXIF),
    "exif-entries": Case("libexif", "CVE-2026-32775.patch", *EXIF),
    "expat-entities": Case("expat", "expat-2.5.0-CVE-2024-8176.patch", *XML),
    "tiff-lzw": Case("tiff", "CVE-2023-2731.patch", *TIFF),
    "tiff-ycbcr": Case("tiff", "CVE-2026-4775.patch", *TIFF),
}

Arrivals = dict[int, int | None]  # by a function's address: the executions until it was reached


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_programs(parser, [*CASES], [*CASES])
    add_count(parser, "-n", "trials", 10, "with --changed, and as many without")
    add_count(parser, "-E", "executions", 300_000, "in each trial")


def _changed_lines(diff: Path) -> set[tuple[str, int]]:
    """Of the newer files. Where lines were only deleted, those on both sides count."""
    lines: set[tuple[str, int]] = set()
    name = ""
    for line in diff.read_text(errors="replace").splitlines():
        if line.startswith("+++ "):
            name = Path(line[4:].partition("\t")[0]).name
        elif hunk := re.match(r"@@ \S+ \+(\d+)(?:,(\d+))?", line):
            first, count = int(hunk[1]), int(hunk[2] or 1)
            lines.update((name, number) for number in range(first, first + (count or 2)))
    return lines


def _functions(builds: Path) -> tuple[dict[int, str], set[int]]:
    """The names of all by their addresses, and the addresses of the patched ones."""
    changed = _changed_lines(builds / "lines.diff")
    names: dict[int, str] = {}
    patched: set[int] = set()
    address = 0
    for line in output_of("objdump", "-dl", "--inlines", builds / "symbols.so").splitlines():
        if start := re.match(r"([0-9a-f]+) <(.*)>:", line):
            address = int(start[1], 16)
            names[address] = start[2]
        elif place := re.match(r"(?:inlined by )?/\S*/([^/\s]+):(\d+)", line):
            if (place[1], int(place[2])) in changed:
                patched.add(address)
    return names, patched


def _older(builds: Path) -> Path:
    return next((builds / "older").iterdir())


def _trial(fuzzer: Path, case: Case, builds: Path, options: Sequence[Word], out: Path) -> Arrivals:
    """Both kinds of campaign are measured alike, by `report`."""
    library = {"LD_LIBRARY_PATH": str(builds / "newer")}
    campaign = Campaign(out)
    with campaign.start(
        fuzzer, options, [str(builds / "program"), *case.arguments.split()], **library
    ) as process:
        campaign.finish(process)
    line = words([fuzzer, "report", out, "--json", "--changed", _older(builds)])
    report = subprocess.run(line, env=environment() | library, capture_output=True, check=False)
    if not report.stdout:
        raise BenchError(f"report failed on {out}: {report.stderr.decode(errors='replace')}")
    functions = json.loads(report.stdout)["changes"]["by_function"]
    return {int(function["address"], 16): function["execs"] for function in functions}


def _costs(trials: list[Arrivals], goals: set[int], executions: int) -> list[float]:
    return [geometric_mean([trial[goal] or 2 * executions for goal in goals]) for trial in trials]


def _share_reached(trials: list[Arrivals], goals: set[int]) -> str:
    reached = sum(trial[goal] is not None for trial in trials for goal in goals)
    return f"{reached}/{len(trials) * len(goals)}"


def _run_case(
    fuzzer: Path, name: str, work: Path, options: argparse.Namespace
) -> tuple[Path, list[Arrivals], list[Arrivals]]:
    case = CASES[name]
    builds = Path(output_of(ROOT / "bench/patched.sh", case.package, case.patch))
    work.mkdir()
    (work / "seed").write_bytes(case.seed)
    aim: list[Word] = ["--changed", _older(builds)]
    plain, aimed = [], []
    for seed in range(1, options.trials + 1):
        common: list[Word] = ["-i", "seed", "-s", seed, "-E", options.executions]
        plain.append(_trial(fuzzer, case, builds, common, work / f"plain{seed}"))
        aimed.append(_trial(fuzzer, case, builds, common + aim, work / f"aimed{seed}"))
    return builds, plain, aimed


def run(options: argparse.Namespace) -> None:
    fuzzer = find_fuzzer()
    install_packages("product", "targets", "sources", "patches", "statistics")
    titles = ["Patched", "Named", "Others", "Plain", "Aimed", "Sooner by", "Plain got", "Aimed got"]
    table = Table(["Case"], titles)
    strata, right, wrong = [], 0, 0
    with work_folder() as work:
        for name in dict.fromkeys(options.programs):
            builds, plain, aimed = _run_case(fuzzer, name, work / name, options)
            names, patched = _functions(builds)
            named = set(plain[0])
            for what, addresses in ("not named", patched - named), ("also named", named - patched):
                if addresses:
                    say(f"{name}, {what}: {' '.join(sorted(names[each] for each in addresses))}")
            right, wrong = right + len(named & patched), wrong + len(named - patched)
            cells: list[str | int] = [len(patched), len(named & patched), len(named - patched)]
            if goals := {each for each in named if any(trial[each] for trial in plain + aimed)}:
                slow, fast = (
                    _costs(trials, goals, options.executions) for trials in (plain, aimed)
                )
                strata.append((slow, fast))
                cells += [round(median(slow)), round(median(fast))]
                cells += [f"{median(slow) / median(fast):.2f}x"]
                cells += [_share_reached(plain, goals), _share_reached(aimed, goals)]
            table.row(name, *cells)
    if not strata:
        raise BenchError("no trial reached more changed code than its seed; raise -E")
    gain = geometric_mean([median(slow) / median(fast) for slow, fast in strata])
    print(f"\nSooner by {gain:.2f}x over all cases (p = {van_elteren(strata):.2g}).")
    if gain <= 1 or wrong > right:
        raise BenchError("--changed was no sooner, or named too many other functions")
