"""Whether a long campaign stays sound: when it is killed and resumed, and in its memory.

kills   Kills a campaign with SIGKILL and resumes it, over and over. Most kills come within two
        seconds of the start, and one in twenty around the first periodic checkpoint. Every
        earlier finding must be unchanged, ids must have no gaps, no figure may go back, and each
        resume must accept the saved state.
memory  Samples one campaign twelve times. After the first quarter, the fuzzer's private memory
        may grow only as its corpus does, and no descriptor may leak.
"""

import argparse
import hashlib
import random
import re
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

from truzz_bench.arguments import add_count
from truzz_bench.campaign import Campaign, find_fuzzer
from truzz_bench.system import (
    BenchError,
    UsageError,
    descendants,
    ends_within,
    install_packages,
    kilobytes,
    work_folder,
)
from truzz_bench.table import Table
from truzz_bench.targets import PAPER

CHECKPOINT_SECONDS = 5  # after the fuzzing begins
LONGEST_LIFE_SECONDS = 2
CHECKPOINT_KILL_SHARE = 1 / 20
WORKER_END_SECONDS = 5  # within which the workers of a killed campaign must be gone
FUZZING = "fuzzing with"  # the message that ends a start or a resume
COMPLAINT = re.compile(r".*(damaged|left out|has changed|cannot|another fuzzer).*")
PLOT_COLUMNS = 13
FINDING_FOLDERS = ("queue", "crashes", "hangs", "unconfirmed")
RISING_FIGURES = (
    "execs_done",
    "run_time",
    "corpus_count",
    "edges_found",
    "corpus_analysed",
    "saved_crashes",
    "saved_hangs",
)

SAMPLES = 12
# An entry holds its bytes, a probability for each, and a record with its name and perhaps edges.
COPIES_OF_AN_ENTRY = 2
RECORD_KB = 2
SLACK_KB = 4096  # translations, and the allocator's spare room
SLACK_FILES = 4  # those being written


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("check", choices=("kills", "memory"))
    parser.add_argument("-p", dest="program", choices=PAPER, default="readelf", help="(readelf)")
    add_count(parser, "-n", "kills", 200, "kills: how many")
    add_count(parser, "-j", "workers", 1, "kills: the campaign's workers")
    add_count(parser, "-s", "seed", 1, "kills: for the choice of moments")
    add_count(parser, "-t", "seconds", 3600, "memory: the campaign's length")


@dataclass
class Ledger:
    """What a campaign has had so far, and may never lose."""

    campaign: Campaign
    digests: dict[Path, bytes] = field(default_factory=dict)
    figures: dict[str, int] = field(default_factory=lambda: dict.fromkeys(RISING_FIGURES, 0))

    def check(self) -> None:
        if complaint := COMPLAINT.search(self.campaign.messages()):
            raise BenchError(f"the resume complained: {complaint[0]}")
        self._check_findings()
        if (self.campaign.folder / "default/fuzzer_stats").exists():
            self._check_figures()

    def _check_findings(self) -> None:
        digests = {}
        for kind in FINDING_FOLDERS:
            for folder in self.campaign.folder.glob(f"*/{kind}"):
                for number, file in enumerate(sorted(folder.glob("id:*"))):
                    content = file.read_bytes()
                    if not file.name.startswith(f"id:{number:06}") or not content:
                        raise BenchError(f"{file} is empty or follows a gap")
                    digests[file] = hashlib.sha256(content).digest()
        for file, digest in self.digests.items():
            if digests.get(file) != digest:
                raise BenchError(f"{file} is lost or changed")
        self.digests = digests

    def _check_figures(self) -> None:
        for key, old in self.figures.items():
            if (new := self.campaign.count(key)) < old:
                raise BenchError(f"{key} went back from {old} to {new}")
            self.figures[key] = new
        if any(len(row) != PLOT_COLUMNS for row in self.campaign.history()):
            raise BenchError("plot_data is broken")


def _await_fuzzing(campaign: Campaign, process: subprocess.Popen[bytes]) -> None:
    while FUZZING not in campaign.messages() and process.poll() is None:
        time.sleep(0.05)


def _kill(campaign: Campaign, process: subprocess.Popen[bytes], chance: random.Random) -> None:
    life = chance.uniform(0, LONGEST_LIFE_SECONDS)
    if chance.random() < CHECKPOINT_KILL_SHARE:
        _await_fuzzing(campaign, process)
        life = CHECKPOINT_SECONDS + chance.uniform(-0.5, 0.5)
    if ends_within(process, life):
        raise campaign.failure("ended before its kill")
    process.kill()
    process.wait()
    for instance in campaign.folder.glob("*/"):
        if subprocess.call(["flock", "-w", str(WORKER_END_SECONDS), instance, "true"]) != 0:
            raise BenchError(f"a worker lives on in {instance}")


def _kills(fuzzer: Path, campaign: Campaign, options: argparse.Namespace) -> None:
    command, workers = PAPER[options.program].command(), ["-j", options.workers]
    chance, ledger, while_fuzzing = random.Random(options.seed), Ledger(campaign), 0
    for _ in range(options.kills):
        with campaign.start(fuzzer, workers, command) as process:
            _kill(campaign, process, chance)
        while_fuzzing += FUZZING in campaign.messages()
        ledger.check()
    campaign.run(fuzzer, [*workers, "-E", 1000], command)
    ledger.check()
    print(
        f"{options.kills} kills ({while_fuzzing} while fuzzing, the others while starting) lost "
        f"nothing: {len(ledger.digests)} findings, {ledger.figures['edges_found']} edges"
    )


def _sample(campaign: Campaign, pid: int, table: Table) -> tuple[int, int]:
    """Prints a row. Returns the kilobytes that the corpus does not explain, and the open files."""
    sizes = [entry.stat().st_size for entry in campaign.files("queue")]
    corpus, own = sum(sizes) // 1024, kilobytes(pid, "status", "RssAnon")
    beyond = own - COPIES_OF_AN_ENTRY * corpus - RECORD_KB * len(sizes)
    target = sum(kilobytes(below, "status", "RssAnon") for below in descendants(pid))
    files = len(list(Path(f"/proc/{pid}/fd").iterdir()))
    progress = (campaign.count(key) for key in ("run_time", "execs_done"))
    table.row(*progress, len(sizes), corpus, own, beyond, target, files)
    return beyond, files


def _memory(fuzzer: Path, campaign: Campaign, options: argparse.Namespace) -> None:
    sizes = ["Corpus, KB", "Fuzzer, KB", "Beyond the corpus, KB", "Target, KB"]
    table = Table([], ["Seconds", "Executions", "Entries", *sizes, "Open files"])
    samples = []
    with campaign.start(fuzzer, [], PAPER[options.program].command()) as process:
        _await_fuzzing(campaign, process)
        for _ in range(SAMPLES):
            if ends_within(process, options.seconds / SAMPLES):
                raise campaign.failure("ended early")
            samples.append(_sample(campaign, process.pid, table))
        process.terminate()
        campaign.finish(process)
    (early_kb, early_files), (late_kb, late_files) = samples[SAMPLES // 4 - 1], samples[-1]
    if late_kb - early_kb > SLACK_KB:
        raise BenchError(f"beyond the corpus, memory grew by {late_kb - early_kb} KB")
    if late_files - early_files > SLACK_FILES:
        raise BenchError("descriptors leak")


def run(options: argparse.Namespace) -> None:
    if options.seconds < SAMPLES:
        raise UsageError(f"-t takes at least {SAMPLES} seconds")
    fuzzer = find_fuzzer()
    install_packages("targets")
    with work_folder() as work:
        check = _kills if options.check == "kills" else _memory
        check(fuzzer, Campaign(work / "out"), options)
