"""Running truzz-pt or AFL++, and reading the folder that either leaves."""

import os
import subprocess
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from truzz_bench.system import ROOT, BenchError, Word, call_common, fields_of, output_of, started

AFL_FUZZ = Path("/usr/bin/afl-fuzz")
HOSTS = ("afl", "aflfast", "mopt", "fuzzfactory", "neuzz", "greyone")  # the Truzz paper's
LOG_TAIL = 15  # lines that are shown of a failed campaign


def find_fuzzer() -> Path:
    if not (chosen := os.environ.get("TRUZZ_PT")):
        call_common("build_product")
        return ROOT / "build/truzz-pt"
    if not (Path(chosen).is_file() and os.access(chosen, os.X_OK)):
        raise BenchError(f"{chosen} is not a program; check TRUZZ_PT")
    return Path(chosen).resolve()


def build_tool(fuzzer: Path, path: str) -> Path:
    """Builds one of bench/'s C programs, which has that path in the fuzzer's build directory."""
    if not (fuzzer.parent / "CMakeCache.txt").exists():
        raise BenchError(f"this experiment needs {path}, so TRUZZ_PT must be in a build directory")
    call_common("quietly", "cmake", "--build", fuzzer.parent, "--target", Path(path).name)
    return fuzzer.parent / path


def edges_of(fuzzer: Path, inputs: Path, command: Sequence[str]) -> set[str]:
    """All that a folder of inputs reaches."""
    listing = output_of(fuzzer, "edges", "-i", inputs, "--", *command, cwd=inputs.parent)
    return {line.rpartition(" ")[0] for line in listing.splitlines()}


def afl_version() -> str:
    return output_of("dpkg-query", "-W", "-f", "${Version}", "afl++")


def environment() -> dict[str, str]:
    """Ours, but with none of the user's settings for AFL++, which no result would record."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("AFL_")}
    settings = ["AFL_NO_UI", "AFL_SKIP_CPUFREQ", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES"]
    if len(os.sched_getaffinity(0)) == 1:  # we have chosen the core
        settings.append("AFL_NO_AFFINITY")
    return kept | dict.fromkeys(settings, "1")


def spread_over(files: Sequence[Path], count: int) -> list[Path]:
    """That many, evenly spaced. Some come twice if there are too few."""
    return [files[i * len(files) // count] for i in range(count)]


@dataclass(frozen=True)
class Campaign:
    """A fuzzer's -o folder. The fuzzer works in the folder above, where its log is too."""

    folder: Path

    @property
    def log(self) -> Path:
        return self.folder.with_name(f"{self.folder.name}.log")

    @property
    def queue(self) -> Path:
        return self.folder / "default/queue"

    def start(
        self, fuzzer: Path, options: Sequence[Word], command: Sequence[str], **variables: str
    ) -> AbstractContextManager[subprocess.Popen[bytes]]:
        line: list[Word] = [fuzzer, "-o", self.folder.name, *options, "--", *command]
        return started(line, self.log, environment() | variables)

    def finish(self, process: subprocess.Popen[bytes]) -> None:
        if process.wait() != 0 or not (self.folder / "default/fuzzer_stats").exists():
            raise self.failure("failed")

    def run(self, fuzzer: Path, options: Sequence[Word], command: Sequence[str]) -> "Campaign":
        with self.start(fuzzer, options, command) as process:
            self.finish(process)
        return self

    def messages(self) -> str:
        return self.log.read_text(errors="replace")

    def failure(self, what: str) -> BenchError:
        tail = self.messages().splitlines()[-LOG_TAIL:]
        return BenchError("\n    ".join([f"the campaign {self.folder.name} {what}", *tail]))

    def statistics(self) -> dict[str, str]:
        return fields_of(self.folder / "default/fuzzer_stats")

    def count(self, key: str) -> int:
        if (value := self.statistics().get(key)) is None:
            raise self.failure(f"has no {key} in its fuzzer_stats")
        return int(value)

    def rate(self) -> float:
        """Executions a second."""
        if self.count("run_time") < 1:
            raise self.failure("was too short to give a rate; raise -t")
        return self.count("execs_done") / self.count("run_time")

    def files(self, kind: str) -> list[Path]:
        """What it saved in `queue`, `crashes` or `hangs`, in order."""
        return sorted((self.folder / "default" / kind).glob("id:*"))

    def history(self) -> list[list[str]]:
        """The rows of plot_data, whose last column is the edges."""
        lines = (self.folder / "default/plot_data").read_text().splitlines()
        return [line.split(", ") for line in lines if not line.startswith("#")]
