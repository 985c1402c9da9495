"""Debian's network servers and a client, beside starting the program anew for each session.

bench/servers.sh writes each one's configuration and seeds, and it is then fuzzed with no option but
-i. The baseline plays the seeds over the loopback of a private network, on the same core. It polls
for the port, waits only for the replies that a seed is known to get, and then kills the program.

Figures are medians over the trials, but crashes are summed, and memory is the highest Pss of the
fuzzer and all its processes. A crash is false if it was saved as unconfirmed, if it is the
checker's and valgrind does not confirm it over a real socket, or if `run --native` does not repeat
it and it needs no schedule.

Each seed's dialogue under `run` is also compared with that over a real socket under `run --native`,
apart from times and random values.

The check fails if a dialogue differs, if stability is below 98%, if a crash is false, or if memory
reaches 300 MB.
"""

import argparse
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory

from truzz_bench.arguments import add_count, add_programs
from truzz_bench.campaign import Campaign, find_fuzzer
from truzz_bench.dialogue import read_dialogue
from truzz_bench.replay import VALGRIND, Replayer, valgrind_can_see
from truzz_bench.restarts import play_slowly, sessions_a_second
from truzz_bench.system import (
    ROOT,
    BenchError,
    install_packages,
    output_of,
    peak_memory,
    say,
    work_folder,
)
from truzz_bench.table import Table

LEAST_STABILITY = 98  # percent
MEMORY_LIMIT = 300  # MB
STOPPED_BY_RUN = 1  # the status of `run` at the memory limit
FAST_RATE = 5000  # sessions a second


@dataclass(frozen=True)
class Server:
    role: str
    masks: Sequence[bytes] = ()  # for the times and random values in its replies


HTTP_DATE = rb"(?<=\r\nDate: )[^\r]{29}"
SSH_COOKIE = rb"(?<=\x14).{16}(?=\0\0..sntrup761)"
SSH_EPHEMERAL_KEY = rb"(?<=\0\0\0\x20).{32}(?=\0\0\0\x53\0\0\0\x0bssh-ed25519)"
SSH_SIGNATURE = rb"(?<=ssh-ed25519\0\0\0\x40).{64}"

SERVERS = {
    "dnsmasq": Server("udp"),
    "lighttpd": Server("tcp", [HTTP_DATE]),
    "mosquitto": Server("tcp"),
    "proftpd": Server("tcp"),
    "storescp": Server("tcp"),
    "sshd": Server("tcp", [SSH_COOKIE, SSH_EPHEMERAL_KEY, SSH_SIGNATURE]),
    "curl": Server("client"),
}


@dataclass(frozen=True)
class SessionReplayer(Replayer):
    role: str

    def valgrind_log(self, file: Path, *options: str) -> bytes:
        with TemporaryDirectory() as name:
            scratch = Path(name)
            line = [*VALGRIND, *options, f"--log-file={scratch}/valgrind.%p", *self.command]
            play_slowly(self.role, file, line, scratch)
            return b"".join(log.read_bytes() for log in scratch.glob("valgrind.*"))


@dataclass(frozen=True)
class Trial:
    rate: float
    baseline: float
    stability: float  # percent
    edges: int
    crashes: int
    false_crashes: int
    memory: float  # MB


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_programs(parser, [*SERVERS], [*SERVERS])
    add_count(parser, "-t", "seconds", 30, "for each campaign")
    add_count(parser, "-b", "baseline_seconds", 5, "for each baseline")
    add_count(parser, "-n", "trials", 3, "of each")


def has_same_dialogue(server: Server, replayer: Replayer, seed: Path) -> bool:
    runs = {"emulated": replayer.traced(seed), "native": replayer.traced(seed, "--native")}
    emulated, native = (read_dialogue(run.stdout, server.masks) for run in runs.values())
    if emulated == native and any(side == b"<" for side, _ in native):
        return True
    kept = seed.parent.with_name(seed.name)
    for kind, run in runs.items():
        kept.with_suffix(f".{kind}").write_bytes(run.stdout + run.stderr)
    say(f"the dialogues differ, or have no reply: {kept}.emulated and .native")
    return False


def _is_true(replayer: Replayer, crash: Path) -> bool:
    if ",heap:" in crash.name:
        return not valgrind_can_see(crash) or replayer.confirms(crash)
    if ",sched:" in crash.name:
        return True
    status = replayer.traced(crash, "--native").status or 0
    return status == STOPPED_BY_RUN if ",oom," in crash.name else status < 0


def count_false_crashes(replayer: Replayer, campaign: Campaign) -> int:
    false = [crash for crash in campaign.files("crashes") if not _is_true(replayer, crash)]
    for crash in false:
        say(f"is not confirmed: {crash}")
    return len(false) + campaign.count("saved_unconfirmed")


def _run_trial(
    server: Server, replayer: Replayer, work: Path, number: int, options: argparse.Namespace
) -> Trial:
    seeds, scratch = work / "seeds", work / f"baseline-{number}"
    scratch.mkdir()
    command, seconds = replayer.command, options.baseline_seconds
    baseline = sessions_a_second(server.role, seeds, command, seconds, scratch)
    campaign = Campaign(work / f"out-{number}")
    limits = ["-i", seeds.name, "-s", number, "-V", options.seconds]
    with campaign.start(replayer.fuzzer, limits, command) as process:
        memory = peak_memory(process)
        campaign.finish(process)
    return Trial(
        campaign.rate(),
        baseline,
        float(campaign.statistics()["stability"].rstrip("%")),
        campaign.count("edges_found"),
        campaign.count("saved_crashes"),
        count_false_crashes(replayer, campaign),
        memory,
    )


def _summarise(trials: Sequence[Trial]) -> Trial:
    return Trial(
        median(trial.rate for trial in trials),
        median(trial.baseline for trial in trials),
        median(trial.stability for trial in trials),
        round(median(trial.edges for trial in trials)),
        sum(trial.crashes for trial in trials),
        sum(trial.false_crashes for trial in trials),
        max(trial.memory for trial in trials),
    )


def _examine(
    fuzzer: Path, name: str, work: Path, options: argparse.Namespace
) -> tuple[Trial, bool]:
    """Returns its figures, and whether the dialogues are equal."""
    server = SERVERS[name]
    command = shlex.split(output_of(ROOT / "bench/servers.sh", name, work))
    replayer = SessionReplayer(fuzzer, command, work / "replay", server.role)
    equal = [has_same_dialogue(server, replayer, seed) for seed in sorted(work.glob("seeds/*"))]
    trials = [_run_trial(server, replayer, work, n + 1, options) for n in range(options.trials)]
    return _summarise(trials), all(equal)


def misses(figures: Trial, is_equal: bool) -> list[str]:
    missed = {
        "dialogue": not is_equal,
        "stability": figures.stability < LEAST_STABILITY,
        "crashes": figures.false_crashes > 0,
        "memory": figures.memory >= MEMORY_LIMIT,
    }
    return [criterion for criterion, is_missed in missed.items() if is_missed]


def _print_row(table: Table, name: str, figures: Trial, is_equal: bool) -> None:
    table.row(
        name,
        "equal" if is_equal else "DIFFER",
        round(figures.rate),
        round(figures.baseline),
        f"{figures.rate / figures.baseline:.1f}",
        f"{figures.stability:.2f}%",
        figures.edges,
        figures.crashes,
        figures.false_crashes,
        round(figures.memory),
    )


def run(options: argparse.Namespace) -> None:
    fuzzer, names = find_fuzzer(), [*dict.fromkeys(options.programs)]
    install_packages("valgrind")
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    titles = ["Sessions a second", "Baseline", "Ratio", "Stability", "Edges", "Crashes"]
    table = Table(["Program", "Dialogues"], [*titles, "False crashes", "Peak memory, MB"])
    results, failures = [], []
    with work_folder() as work:
        for name in names:
            try:
                figures, is_equal = _examine(fuzzer, name, work / name, options)
            except BenchError as error:
                table.row(name, "FAILED")
                failures.append(f"{name}: {error}")
                continue
            _print_row(table, name, figures, is_equal)
            results.append(figures)
            failures += [f"{name}: {miss}" for miss in misses(figures, is_equal)]
        if len(results) == len(names) and all(one.rate for one in results):
            mean = geometric_mean(one.rate / one.baseline for one in results)
            table.row("geometric mean", "", "", "", f"{mean:.1f}")
        fast = sum(one.rate > FAST_RATE for one in results)
        print(f"\n{fast} of {len(names)} pass {FAST_RATE:,} sessions a second.")
        if failures:
            raise BenchError("\n  ".join(["these did not pass:", *failures]))
