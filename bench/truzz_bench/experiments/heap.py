"""The heap checker's reports against valgrind's, and what the checker costs.

Each program is fuzzed from the built-in samples, and its whole corpus is then run under the
checker. The check fails if valgrind does not confirm a report, or if the checker takes a tenth of a
campaign of a minute or more. The cost is shown as its share of that campaign, and as the extra time
that a -s/-E campaign of as many executions takes over --heap-check off.
"""

import argparse
import shutil
import time
from pathlib import Path

from truzz_bench.arguments import add_count, add_programs, folder
from truzz_bench.campaign import Campaign, find_fuzzer
from truzz_bench.replay import Replayer
from truzz_bench.system import BenchError, install_packages, output_of, say, work_folder
from truzz_bench.table import Table
from truzz_bench.targets import PAPER

MOST_SHARE = 0.10
# The checker translates the program anew and checks every new entry whatever that costs, so its
# budget holds only once that is a small part of the campaign.
JUDGED_FROM_SECONDS = 60

OVERFLOWS_ON_BANG = """
#include <stdio.h>
#include <stdlib.h>
int main(void) { char *block = calloc(9, 1); return block[getchar() == '!' ? 9 : 8]; }
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_programs(parser, [*PAPER], [*PAPER])
    add_count(parser, "-t", "seconds", 60, "for each of a program's three campaigns")
    meaning = "check the corpora in DIR/PROGRAM instead, and measure no cost"
    parser.add_argument("-c", dest="corpora", metavar="DIR", type=folder, help=meaning)


def _check_corpus(fuzzer: Path, corpus: Path, command: list[str], work: Path) -> Campaign:
    """A campaign that ends after its seeds has checked each of them."""
    return Campaign(work / "corpus").run(fuzzer, ["-i", corpus, "-E", 1], command)


def _heap_faults(work: Path) -> list[Path]:
    """Those of every campaign in the folder."""
    return sorted(work.glob("*/default/crashes/*,heap:*"))


def _try_control(fuzzer: Path, work: Path) -> None:
    """Where nothing is reported, this shows that both tools would have spoken."""
    (work / "seeds").mkdir(parents=True)
    (work / "seeds/clean").write_text(".")
    (work / "seeds/faulty").write_text("!")
    (work / "control.c").write_text(OVERFLOWS_ON_BANG)
    output_of("gcc", "-O0", "-o", "control", "control.c", cwd=work)
    command = [str(work / "control")]
    _check_corpus(fuzzer, work / "seeds", command, work)
    replayer = Replayer(fuzzer, command, work / "replay")
    verdicts = [replayer.confirms(fault) for fault in _heap_faults(work)]
    if verdicts != [True] or replayer.valgrind_reports(work / "seeds/clean"):
        raise BenchError("a planted overflow was not both reported and confirmed")


def _extra_time(fuzzer: Path, command: list[str], executions: int, work: Path) -> float:
    seconds = {}
    for mode in "off", "new":
        start = time.monotonic()
        Campaign(work / mode).run(
            fuzzer, ["-s", 1, "-E", executions, "--heap-check", mode], command
        )
        seconds[mode] = time.monotonic() - start
    return seconds["new"] / seconds["off"] - 1


def _examine(
    fuzzer: Path, name: str, work: Path, options: argparse.Namespace, table: Table
) -> bool:
    command, cost, is_cheap = PAPER[name].command(), [], True
    if options.corpora:
        corpus = options.corpora / name
    else:
        timed = Campaign(work / "timed").run(fuzzer, ["-V", options.seconds], command)
        corpus, share = timed.queue, timed.count("heap_check_ms") / (1000 * options.seconds)
        extra = _extra_time(fuzzer, command, timed.count("execs_done"), work)
        cost = [f"{share:.1%}", f"{extra:+.1%}"]
        is_cheap = options.seconds < JUDGED_FROM_SECONDS or share < MOST_SHARE

    checked = _check_corpus(fuzzer, corpus, command, work).count("heap_checks")
    replayer, faults = Replayer(fuzzer, command, work / "replay"), _heap_faults(work)
    unconfirmed = [fault for fault in faults if not replayer.confirms(fault)]
    for fault in unconfirmed:
        say(f"is not confirmed: {fault}")
    table.row(name, checked, len(faults), len(unconfirmed), *cost)
    return checked > 0 and not unconfirmed and is_cheap


def run(options: argparse.Namespace) -> None:
    fuzzer = find_fuzzer()
    install_packages("product", "targets", "valgrind")
    with work_folder() as work:
        _try_control(fuzzer, work / "control")
        table = Table(["Program"], ["Checked", "Reports", "Unconfirmed", "Share", "Extra time"])
        failed = []
        for name in dict.fromkeys(options.programs):
            (work / name).mkdir()
            if _examine(fuzzer, name, work / name, options, table):
                shutil.rmtree(work / name)
            else:
                failed.append(name)
        if failed:
            raise BenchError(f"these did not pass: {' '.join(failed)}")
