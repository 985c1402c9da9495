"""The speed of the fast PT decoder beside libipt's block decoder.

Fuzzes each program and records inputs from across its corpus. Both decoders are warmed on half of
the traces and timed on the other half. The traces are the CPU's where PT works, and else made by
software; each line says which. Raw traces that hardware recorded are then timed cold and warm.
"""

import argparse
import subprocess
from pathlib import Path

from truzz_bench.arguments import add_count, add_programs, folder
from truzz_bench.campaign import Campaign, build_tool, find_fuzzer, spread_over
from truzz_bench.system import (
    ROOT,
    BenchError,
    install_packages,
    output_of,
    say,
    words,
    work_folder,
)
from truzz_bench.targets import PAPER

HARDWARE_TRACES = ROOT.parent / "shared/pt-traces"  # where the tests look for them too


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_programs(parser, [*PAPER], ["readelf", "objdump"])
    add_count(parser, "-t", "seconds", 10, "for each campaign")
    add_count(parser, "-n", "traces", 400, "the most to record of each program")
    meaning = "a folder of raw traces (../shared/pt-traces from the checkout, if it is there)"
    parser.add_argument("--raw", metavar="DIR", type=folder, help=meaning)


def _record(fuzzer: Path, entries: list[Path], command: list[str], traces: Path) -> list[Path]:
    """Returns the traces that are whole."""
    traces.mkdir()
    whole = []
    for number, entry in enumerate(entries):
        trace = traces / f"{number:06}"
        line = words([fuzzer, "record", "-i", entry, "-o", trace, "--", *command])
        result = subprocess.run(line, cwd=traces, capture_output=True, check=False)
        if result.returncode == 0:
            whole.append(trace)
        else:
            say(f"left out {entry.name}: {result.stderr.decode(errors='replace').strip()}")
    if not whole:
        raise BenchError(f"no run of {command[0]} gave a whole trace")
    return whole


def run(options: argparse.Namespace) -> None:
    fuzzer = find_fuzzer()
    install_packages("product", "targets")
    timer = build_tool(fuzzer, "bench/bench_decoders")
    with work_folder() as work:
        for name in dict.fromkeys(options.programs):
            command = PAPER[name].command()
            queue = (
                Campaign(work / name).run(fuzzer, ["-V", options.seconds], command).files("queue")
            )
            entries = spread_over(queue, min(len(queue), options.traces))
            traces = _record(fuzzer, entries, command, work / f"{name}-traces")
            print(f"{name}:\n{output_of(timer, *traces)}", flush=True)

    raw = options.raw or HARDWARE_TRACES
    if raw.is_dir():
        print(f"raw traces:\n{output_of(timer, raw)}")
    else:
        say(f"skipping the raw traces: there is no {raw}, and no --raw")
