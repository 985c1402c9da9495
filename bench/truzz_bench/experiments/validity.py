"""The Truzz paper's count of valid inputs, under its authors' conditions.

As theirs, the corpus is what AFL's deterministic stages make of one program of about 7 KB. It stays
fixed, and so does NEUZZ's network. Only the mutants that follow a gradient (neuzz) or inferred
taint (greyone) count. Each is made under five rules:

  none      nothing is protected
  equation  a byte may change with probability 1 - fitness, by one draw for each mutant
  ours      as in a campaign
  lock      a byte whose fitness is above the threshold never changes
  authors   as in the authors' published code for NEUZZ

A mutant is valid if it reaches no error site, which is any instruction that refers to stderr. The
check fails unless native runs of the corpus bear that out. A rule may leave a mutant unchanged.
"Valid" counts those too, as the paper does, and "Of changed" leaves them out. "Of valid entries"
also leaves out the mutants of entries that reach an error site themselves. New edges are those
beyond the corpus's, in the mean trial. All figures are counts, so the machine need not be quiet.
"""

import argparse
import re
import shutil
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from truzz_bench.arguments import add_count, add_programs, one_of
from truzz_bench.campaign import Campaign, build_tool, find_fuzzer, spread_over
from truzz_bench.paper_versions import paper_command
from truzz_bench.replay import Replayer
from truzz_bench.system import ROOT, BenchError, Word, install_packages, output_of, say, work_folder
from truzz_bench.table import Table
from truzz_bench.targets import BINUTILS

HOSTS = ("neuzz", "greyone")
SHARES = ("Valid", "Of changed", "Of valid entries", "Unchanged")
CHECKED_ENTRIES = 200
MOST_MISJUDGED = 0.02  # of those; a run may print on the strength of memory that it never set


class Counts(NamedTuple):
    """Of one rule's mutants in one trial. One that the host would drop is among the unchanged."""

    changed: int
    changed_valid: int
    unchanged: int
    unchanged_valid: int
    of_valid: int  # the changed mutants of valid entries
    of_valid_valid: int
    new_edges: int


Trials = dict[str, list[Counts]]  # by rule


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_programs(parser, [*BINUTILS], [*BINUTILS])
    parser.add_argument("-H", dest="host", type=one_of(HOSTS), default="neuzz", help="(neuzz)")
    add_count(parser, "-E", "executions", 100_000, "of the campaign that makes a corpus")
    add_count(parser, "-n", "trials", 4, "for each program")
    add_count(parser, "-r", "rounds", 20, "entries in a trial")
    add_count(parser, "-m", "mutants", 256, "that are drawn from each round's")
    meaning = "keep the corpora in DIR/PROGRAM, and make only those that it lacks"
    parser.add_argument("-c", dest="corpora", metavar="DIR", type=Path, help=meaning)


def error_sites(program: str) -> list[str]:
    listing = output_of("objdump", "--disassemble", "--no-show-raw-insn", program)
    return [f"0x{at}" for at in re.findall(r"^ *(\w+):.*<stderr@*[\w.]*>", listing, re.MULTILINE)]


def _make_corpus(fuzzer: Path, name: str, executions: int, corpus: Path, work: Path) -> None:
    options: list[Word] = ["--host", "afl", "--no-byte-analysis", "--no-seed-rank", "-D"]
    output_of(ROOT / "bench/seeds/make.sh", "elf-program", work / "seeds")
    options += ["-i", "seeds", "--heap-check", "off", "-s", 1, "-E", executions, "-t", 100]
    campaign = Campaign(work / "out").run(fuzzer, options, paper_command(name))
    corpus.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(campaign.queue, corpus)


def check_verdicts(replayer: Replayer, verdicts: dict[Path, bool]) -> None:
    sample = set(spread_over([*verdicts], CHECKED_ENTRIES))
    wrong = [file for file in sample if verdicts[file] == bool(replayer.native(file).stderr)]
    say(f"native runs bear out {len(sample) - len(wrong)} of {len(sample)} verdicts")
    if len(wrong) > MOST_MISJUDGED * len(sample):
        raise BenchError(f"the error sites do not match what is printed, as for {wrong[0]}")


def parse(output: str) -> tuple[dict[Path, bool], Trials]:
    """What bench_validity prints: whether each entry is valid, and the trials."""
    trials: Trials = defaultdict(list)
    verdicts = {}
    for line in output.splitlines():
        kind, first, rest = line.split(" ", 2)
        if kind == "entry":
            verdicts[Path(rest)] = first == "1"
        else:
            trials[first].append(Counts(*map(int, rest.split())))
    return verdicts, trials


def _measure(fuzzer: Path, name: str, work: Path, options: argparse.Namespace) -> Trials:
    command, sites = paper_command(name), work / "error-sites"
    corpus = (options.corpora or work).resolve() / name
    if not corpus.exists():
        _make_corpus(fuzzer, name, options.executions, corpus, work)
    sites.write_text("\n".join(error_sites(command[0])))
    tool = build_tool(fuzzer, "bench_validity")
    sizes = options.trials, options.rounds, options.mutants
    verdicts, trials = parse(output_of(tool, options.host, corpus, sites, *sizes, *command))
    say(f"{name} has {len(verdicts):,} entries, of which {mean(verdicts.values()):.0%} are valid")
    if not all(valid for file, valid in verdicts.items() if ",orig:" in file.name):
        raise BenchError(f"{name} complains of the seed itself, so few mutants can be valid")
    check_verdicts(Replayer(fuzzer, command, work / "replay"), verdicts)
    return trials


def shares(trials: list[Counts]) -> list[float]:
    """In the order of SHARES."""
    total = Counts(*map(sum, zip(*trials, strict=True)))
    mutants = total.changed + total.unchanged
    return [
        (total.changed_valid + total.unchanged_valid) / mutants,
        total.changed_valid / max(total.changed, 1),
        total.of_valid_valid / max(total.of_valid, 1),
        total.unchanged / mutants,
    ]


def _edge_gain(trials: list[Counts], unprotected: list[Counts]) -> str:
    from truzz_bench.stats import mean_ratio  # only now is SciPy sure to be there

    pairs = zip(trials, unprotected, strict=True)
    ratios = [(ours.new_edges + 1) / (base.new_edges + 1) for ours, base in pairs]
    if trials == unprotected or len(ratios) < 2:
        return ""
    gain = mean_ratio(ratios)
    return f"{gain.value - 1:+.0%} ({gain.low - 1:+.0%} to {gain.high - 1:+.0%})"


def _print_rows(table: Table, title: str, programs: list[Trials]) -> None:
    for rule in programs[0]:
        columns = zip(*(shares(trials[rule]) for trials in programs), strict=True)
        own, base = ([t for trials in programs for t in trials[key]] for key in (rule, "none"))
        edges = round(mean(trial.new_edges for trial in own))
        cells = [f"{mean(column):.1%}" for column in columns]
        table.row(title, rule, *cells, edges, _edge_gain(own, base))


def run(options: argparse.Namespace) -> None:
    fuzzer = find_fuzzer()
    install_packages("product", "targets", "statistics")
    figures = [*SHARES, "New edges", "Gain (95% interval)"]
    table, programs = Table(["Program", "Rule"], figures), []
    for name in dict.fromkeys(options.programs):
        with work_folder() as work:
            programs.append(_measure(fuzzer, name, work, options))
        _print_rows(table, name, programs[-1:])
    _print_rows(table, "mean", programs)
