"""Coverage in repeated trials: against AFL++, between hosts, and the Truzz paper's experiments.

Runs a matrix of fuzzers, programs and trials, one campaign on each free core. afl-showmap judges
every queue on a neutral build of Debian's source. Tables and plots go to DIR/report.

  afl       the default against AFL++ with afl-clang-fast and CmpLog (5 trials of 5 minutes)
  hosts     the default against each single host, also on held-out programs (5 of 30 seconds)
  ablation  six hosts: plain, with byte analysis, with seed rank, with both (3 of 20 seconds)
  validity  valid inputs with and without byte analysis (5 of 100,000 executions)

Stop it in any way, and the same command goes on: a trial that was cut short starts over, and one
that failed leaves its log in DIR/failed. Programs, fuzzers and trials can be added to DIR. Any
other change is refused: of the length, the processor's model, AFL++, the fuzzer, a program, its
libraries, its seeds or its neutral build. After a rebuild, set TRUZZ_PT=DIR/truzz-pt. A virtual
machine can come back from a restart at another speed under the same model name, which only the
executions in DIR/report/trials.csv show.
"""

import argparse
import os
from pathlib import Path

from truzz_bench.arguments import count, names
from truzz_bench.matrix.design import MATRICES, Limit, Matrix
from truzz_bench.matrix.results import Results, scale_settings
from truzz_bench.matrix.runner import Plan, choose_cores, find_builds, run_plan
from truzz_bench.system import BenchError, UsageError, install_packages, say

PAPER_TRIALS = 5
PAPER_SECONDS = 24 * 3600
MOST_TRIALS = 1000  # the plan is held in memory


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("matrix", nargs="?", choices=MATRICES, default="afl", help="which to run (afl)")
    add("-o", dest="folder", metavar="DIR", type=Path, help="for the results (evaluation/MATRIX)")
    add("-p", dest="programs", type=names, help="only these, separated by commas")
    add("-f", dest="fuzzers", type=names, help="only these; --dry-run shows the names")
    add("-n", dest="trials", type=count, help="for each fuzzer on each program")
    add("-j", dest="cores", type=count, help="use this many, free or not")
    add("--paper", action="store_true", help="the paper's scale: 5 trials of 24 hours")
    length = parser.add_mutually_exclusive_group().add_argument
    length("-t", dest="seconds", type=count, help="for each campaign")
    length("-E", dest="executions", type=count, help="for each campaign")
    only = parser.add_mutually_exclusive_group().add_argument
    only("--dry-run", action="store_true", help="print the plan and its duration")
    only("--prepare", action="store_true", help="only make the neutral builds")
    only("--report", action="store_true", help="only report on DIR, or on one of bench/results")


def _narrow(known: list[str], wanted: list[str] | None, what: str) -> list[str]:
    if wanted is None:
        return known
    for name in wanted or [""]:
        if name not in known:
            raise UsageError(f"'{name}' is not among the {what} of this matrix: {' '.join(known)}")
    return [name for name in known if name in wanted]


def _limit(matrix: Matrix, options: argparse.Namespace) -> Limit:
    seconds = options.seconds or (PAPER_SECONDS if options.paper else None)
    if not seconds:
        return Limit(options.executions, "executions") if options.executions else matrix.limit
    if options.executions:
        raise UsageError("-E cannot go with --paper")
    if matrix.measure == "valid":
        raise UsageError("validity is compared at equal executions; give -E")
    return Limit(seconds, "seconds")


def _plan(options: argparse.Namespace) -> Plan:
    matrix = MATRICES[options.matrix]
    trials = options.trials or (PAPER_TRIALS if options.paper else matrix.trials)
    if trials > MOST_TRIALS:
        raise UsageError(f"-n is at most {MOST_TRIALS}")
    if (options.cores or 1) > (cores := len(os.sched_getaffinity(0))):
        raise UsageError(f"-j is at most {cores} here: campaigns never share a core")
    return Plan(
        matrix.name,
        _narrow(matrix.programs, options.programs, "programs"),
        _narrow(matrix.fuzzers, options.fuzzers, "fuzzers"),
        trials,
        _limit(matrix, options),
        Results((options.folder or Path("evaluation", matrix.name)).resolve()),
    )


def _report(results: Results) -> None:
    is_exported = (results.folder / "trials.csv").exists()
    if not is_exported and not results.finished():
        raise BenchError(f"{results.folder} holds no finished trial")
    install_packages("statistics")
    from truzz_bench.matrix import data, report  # needs those packages

    folder, left_out = results.folder, ""
    if not is_exported:
        folder, left_out = folder / "report", (folder / "unjudged").read_text().strip()
        data.export(results, folder)
    print(report.write_report(folder, left_out), end="", flush=True)
    say(f"the tables and plots are in {folder}")


def run(options: argparse.Namespace) -> None:
    plan = _plan(options)
    if options.dry_run:
        plan.results.check(scale_settings(plan.matrix, plan.limit))
        if not (cores := choose_cores(options.cores)):
            say("no core is free now; this is the plan for when all are")
        print(plan.describe(len(cores or os.sched_getaffinity(0))))
    elif options.prepare:
        if missing := find_builds(plan).missing:
            raise BenchError(f"there is no neutral build of: {' '.join(missing)}")
    elif options.report:
        _report(plan.results)
    else:
        with plan.results.opened() as scratch:
            install_packages("statistics")  # now, since hours later nobody is there for sudo
            problems = run_plan(plan, scratch, options.cores)
            if plan.results.finished():
                _report(plan.results)
        if problems:
            raise BenchError("; ".join(problems))
