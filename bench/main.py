"""Measures truzz-pt. Each experiment installs what it needs, and has its own --help.

An experiment's tables go to stdout, in Markdown. The status is 1 if it fails or a check of it does,
and 2 for a mistake on the command line. docs/figures.md has the current figures.

environment:
  TRUZZ_PT      the fuzzer to measure (this checkout's, built first)
  AFL_BINUTILS  where binutils is built with afl-clang-fast (under ~/.cache/truzz-pt)
  TMPDIR        where campaigns work (/dev/shm)
"""

import argparse
import resource
import signal
import sys
from typing import Protocol

from truzz_bench.experiments import (
    backends,
    bugs,
    coverage,
    decoders,
    faults,
    fields,
    heap,
    languages,
    libraries,
    paired,
    patches,
    profile,
    programs,
    ptt,
    scaling,
    servers,
    soak,
    threads,
    throughput,
    validity,
)
from truzz_bench.system import BenchError, UsageError, say


class Experiment(Protocol):
    """A module whose docstring is its --help, with a summary in the first line."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None: ...

    def run(self, options: argparse.Namespace) -> None: ...


EXPERIMENTS: dict[str, Experiment] = {
    "coverage": coverage,
    "validity": validity,
    "bugs": bugs,
    "throughput": throughput,
    "libraries": libraries,
    "languages": languages,
    "fields": fields,
    "paired": paired,
    "programs": programs,
    "threads": threads,
    "servers": servers,
    "profile": profile,
    "heap": heap,
    "patches": patches,
    "faults": faults,
    "backends": backends,
    "decoders": decoders,
    "ptt": ptt,
    "scaling": scaling,
    "soak": soak,
}


def parse_command_line() -> argparse.Namespace:
    verbatim = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser("bench/run", description=__doc__, formatter_class=verbatim)
    choices = parser.add_subparsers(dest="experiment", metavar="EXPERIMENT", required=True)
    for name, experiment in EXPERIMENTS.items():
        text = experiment.__doc__ or ""
        summary = text.partition("\n")[0]
        experiment.add_arguments(
            choices.add_parser(name, help=summary, description=text, formatter_class=verbatim)
        )
    # Options may stand between positional arguments, which a parser with subparsers cannot allow.
    if chosen := choices.choices.get(sys.argv[1] if sys.argv[1:] else ""):
        chosen.set_defaults(experiment=sys.argv[1])
        return chosen.parse_intermixed_args(sys.argv[2:])
    return parser.parse_args()


def main() -> int:
    options = parse_command_line()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) != signal.SIG_IGN:  # as SIGHUP is under nohup
            signal.signal(number, signal.default_int_handler)
    try:
        EXPERIMENTS[options.experiment].run(options)
    except (BenchError, OSError) as error:
        say(str(error))
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        # Dying by the signal stops a script that called us, and waits for no thread.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    return 0


if __name__ == "__main__":
    sys.exit(main())
