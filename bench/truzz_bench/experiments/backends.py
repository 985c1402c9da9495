"""Whether the back ends see the same: the translator, the PT pipeline and compile-time coverage.

Fuzzes each program, and fails unless `translate`, and `pt-soft` with each decoder, give identical
edges and hit counts over the corpus. The packets of `pt-soft` are made by software, not by a CPU.

With --against-afl, it sets `pt-soft` on Debian's stock binutils beside a build of the same source
with afl-clang-fast. Each side fuzzes, so that the corpus favours neither, and `truzz-pt compare`
runs both queues on both.
"""

import argparse
import shutil
import subprocess
from pathlib import Path

from truzz_bench.arguments import add_count, add_programs, folder
from truzz_bench.campaign import Campaign, afl_version, find_fuzzer
from truzz_bench.system import (
    BenchError,
    UsageError,
    Word,
    install_packages,
    output_of,
    words,
    work_folder,
)
from truzz_bench.table import Table
from truzz_bench.targets import BINUTILS, PAPER, Target

DECODERS = ("libipt", "fast")
ANALYSED_INPUTS = 32  # on which byte fitness is compared
TIMING_MS = 5000  # for each side


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_programs(parser, [*PAPER], [*PAPER])
    add_count(parser, "-E", "executions", 20_000, "for each campaign")
    source = parser.add_mutually_exclusive_group().add_argument
    source("-c", dest="corpora", metavar="DIR", type=folder, help="take the corpora in DIR/PROGRAM")
    source("--against-afl", action="store_true", help="compare with compile-time coverage instead")


def _edges(
    fuzzer: Path, target: Target, corpus: Path, stem: Path, *options: str
) -> tuple[int, str, bytes]:
    """Returns the status, the edges and the messages, which would tell of a fall-back to libipt."""
    line = words([fuzzer, "edges", "-i", corpus, *options, "--", *target.command()])
    result = subprocess.run(line, cwd=stem.parent, capture_output=True, check=False)
    stem.with_suffix(".edges").write_bytes(result.stdout)
    stem.with_suffix(".log").write_bytes(result.stderr)
    return result.returncode, result.stdout.decode(), result.stderr


def _agree(fuzzer: Path, target: Target, corpus: Path, work: Path, table: Table) -> bool:
    expected = _edges(fuzzer, target, corpus, work / "translate", "--trace", "translate")
    status, edges = expected[0], expected[1].splitlines()
    if status != 0 or not edges:
        raise BenchError(f"{target.name} fails under translate; see {work}/translate.log")
    same = [
        _edges(fuzzer, target, corpus, work / decoder, "--trace", "pt-soft", "--decoder", decoder)
        == expected
        for decoder in DECODERS
    ]
    inputs = sum(file.is_file() for file in corpus.rglob("*"))
    hits = sum(int(edge.split()[-1]) for edge in edges)
    verdicts = ("identical" if is_same else "DIFFERENT" for is_same in same)
    table.row(target.name, inputs, len(edges), hits, *verdicts)
    return all(same)


def _against_translate(fuzzer: Path, work: Path, options: argparse.Namespace) -> None:
    table = Table(["Program"], ["Inputs", "Edges", "Hits", *DECODERS])
    differing = []
    for name in dict.fromkeys(options.programs):
        (work / name).mkdir()
        if options.corpora:
            corpus = options.corpora / name
        else:
            campaign = Campaign(work / name / "out")
            corpus = campaign.run(fuzzer, ["-E", options.executions], PAPER[name].command()).queue
        if not _agree(fuzzer, PAPER[name], corpus, work / name, table):
            differing.append(name)
    if differing:
        raise BenchError(f"the back ends differ on: {' '.join(differing)}")


def _against_afl(fuzzer: Path, target: Target, work: Path, executions: int) -> None:
    instrumented, corpus = target.instrumented(), work / "corpus"
    corpus.mkdir(parents=True)
    limits: list[Word] = ["-i", target.make_seeds(work / "seeds"), "-s", 1, "-E", executions]
    for side, trace, program in ("stock", "pt-soft", target.stock), ("afl", "afl", instrumented):
        options = [*limits, "--host", "afl", "--trace", trace]
        campaign = Campaign(work / side).run(fuzzer, options, target.command(program))
        # An input is new only against those before it by name, so the two queues take turns.
        for number, entry in enumerate(campaign.files("queue")):
            shutil.copy(entry, corpus / f"{number:06}-{side}")
    options = ["-i", corpus, "--trace", "pt-soft", "--against", instrumented]
    options += ["--analyse", ANALYSED_INPUTS, "--timing", TIMING_MS]
    print(f"{target.name}, AFL++ {afl_version()}", flush=True)
    print(output_of(fuzzer, "compare", *options, "--", *target.command(), cwd=work))


def run(options: argparse.Namespace) -> None:
    if options.against_afl and not BINUTILS.keys() >= {*options.programs}:
        raise UsageError(f"with --against-afl, name programs from: {' '.join(BINUTILS)}")
    fuzzer = find_fuzzer()
    install_packages("targets")
    with work_folder() as work:
        if options.against_afl:
            for name in dict.fromkeys(options.programs):
                _against_afl(fuzzer, BINUTILS[name], work / name, options.executions)
        else:
            _against_translate(fuzzer, work, options)
