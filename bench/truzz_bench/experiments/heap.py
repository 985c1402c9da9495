"""The checker's reports against valgrind's, and what the checker costs.

Each program is fuzzed from its seeds, and its whole corpus is then run under the checker. valgrind
must confirm each report of a kind that it can see, and a use of uninitialised memory at the same
place. Reports of other kinds are printed, to be examined.

The check also fails if the checker takes a tenth of a campaign of a minute or more on one of the
paper's programs. With --extra-time, the cost is also shown as the time that a -s/-E campaign of as
many executions takes over --heap-check off.
"""

import argparse
import shutil
import time
from pathlib import Path

from truzz_bench.arguments import add_count, add_programs, folder
from truzz_bench.campaign import Campaign, find_fuzzer
from truzz_bench.experiments.programs import GROUPS, TARGETS
from truzz_bench.replay import Replayer, valgrind_can_see
from truzz_bench.system import BenchError, Word, install_packages, output_of, say, work_folder
from truzz_bench.table import Table
from truzz_bench.targets import PAPER, PARSERS

MOST_SHARE = 0.10
# The checker translates the program anew and checks every new entry whatever that costs, so its
# budget holds only once that is a small part of the campaign.
JUDGED_FROM_SECONDS = 60
NO_HEAP_MESSAGE = "the heap is not checked: "  # as in a program in Go

# It overflows on '!', and writes out an uninitialised byte on '?'.
CONTROL = """
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(void)
{
    char *block = malloc(9), first = getchar();
    block[first == '!' ? 9 : 0] = 0;
    return write(1, block, first == '?' ? 2 : 1) < 0;
}
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_programs(parser, [*GROUPS, *TARGETS], ["paper", "parsers"])
    add_count(parser, "-t", "seconds", 20, "for each campaign")
    parser.add_argument("--extra-time", action="store_true", help="run two more campaigns for it")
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
    for name, text in ("clean", "."), ("overflow", "!"), ("use", "?"):
        (work / "seeds" / name).write_text(text)
    (work / "control.c").write_text(CONTROL)
    output_of("gcc", "-O0", "-o", "control", "control.c", cwd=work)
    command = [str(work / "control")]
    _check_corpus(fuzzer, work / "seeds", command, work)
    replayer = Replayer(fuzzer, command, work / "replay")
    verdicts = [replayer.confirms(fault) for fault in _heap_faults(work)]
    noise = replayer.valgrind_log(work / "seeds/clean", "--undef-value-errors=yes")
    if verdicts != [True, True] or noise:
        raise BenchError("two planted faults were not both reported and confirmed")


def _extra_time(fuzzer: Path, command: list[str], executions: int, work: Path) -> float:
    seconds = {}
    for mode in "off", "new":
        start = time.monotonic()
        options: list[Word] = ["-i", "seeds", "-s", 1, "-E", executions, "--heap-check", mode]
        Campaign(work / mode).run(fuzzer, options, command)
        seconds[mode] = time.monotonic() - start
    return seconds["new"] / seconds["off"] - 1


def _judge(replayer: Replayer, faults: list[Path]) -> tuple[int, int]:
    """Counts the reports that valgrind should confirm and does not, and those that it cannot."""
    unconfirmed = unseen = 0
    for fault in faults:
        if valgrind_can_see(fault) and replayer.confirms(fault):
            continue
        unconfirmed += valgrind_can_see(fault)
        unseen += not valgrind_can_see(fault)
        verdict = "is not confirmed" if valgrind_can_see(fault) else "is to be examined"
        say(f"{verdict}: {fault}\n{replayer.checker_report(fault)}")
    return unconfirmed, unseen


def _examine(
    fuzzer: Path, name: str, work: Path, options: argparse.Namespace, table: Table
) -> bool:
    command, cost, is_cheap = TARGETS[name].command(), [], True
    if options.corpora:
        corpus = options.corpora / name
    else:
        TARGETS[name].make_seeds(work / "seeds")
        timed = Campaign(work / "timed")
        timed.run(fuzzer, ["-i", "seeds", "-V", options.seconds], command)
        corpus, share = timed.queue, timed.count("heap_check_ms") / (1000 * options.seconds)
        cost = [f"{share:.1%}"]
        if options.extra_time:
            cost.append(f"{_extra_time(fuzzer, command, timed.count('execs_done'), work):+.1%}")
        is_cheap = name not in PAPER or options.seconds < JUDGED_FROM_SECONDS or share < MOST_SHARE

    checked, faults = _check_corpus(fuzzer, corpus, command, work), _heap_faults(work)
    unconfirmed, unseen = _judge(Replayer(fuzzer, command, work / "replay"), faults)
    uses = sum(",heap:uninitialised," in fault.name for fault in faults)
    table.row(name, checked.count("heap_checks"), len(faults), uses, unconfirmed, unseen, *cost)
    has_worked = checked.count("heap_checks") > 0 or NO_HEAP_MESSAGE in checked.messages()
    passes = has_worked and not unconfirmed and is_cheap
    if passes:
        shutil.rmtree(work)
    return passes


def run(options: argparse.Namespace) -> None:
    names = [*dict.fromkeys(name for word in options.programs for name in GROUPS.get(word, [word]))]
    fuzzer = find_fuzzer()
    programs = ["programs"] if PARSERS.keys() & names else []
    install_packages("product", "targets", "valgrind", *programs)
    with work_folder() as work:
        _try_control(fuzzer, work / "control")
        titles = ["Checked", "Reports", "Uninitialised", "Unconfirmed", "To examine", "Share"]
        table = Table(["Program"], [*titles, *(["Extra time"] if options.extra_time else [])])
        failed = []
        for name in names:
            (work / name).mkdir()
            if not _examine(fuzzer, name, work / name, options, table):
                failed.append(name)
        if failed:
            raise BenchError(f"these did not pass: {' '.join(failed)}")
