"""Campaigns on libraries, kept in a file so that hours of them can be gathered in several calls.

It has a JSON object on each line. A turn is one campaign of each fuzzer on one library, and only
whole turns are used, so that every fuzzer has had the same machines.
"""

import json
import threading
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from truzz_bench.growth import Curve
from truzz_bench.harness_fuzzers import Remains, Result
from truzz_bench.system import BenchError, processor

VERSION = 1

Turn = tuple[str, int]  # a library, and the trial's number


@dataclass(frozen=True)
class Measurement:
    result: Result
    growth: Curve = field(default_factory=dict)
    remains: Remains | None = None


class KeptTrials:
    """Without a file, it has none and keeps none."""

    def __init__(self, path: Path | None, seconds: int, fuzzers: Collection[str]):
        self._path, self._seconds, self._lock = path, seconds, threading.Lock()
        turns: dict[Turn, dict[str, Measurement]] = {}
        if path:
            path.touch()
        for number, line in enumerate(path.read_text().splitlines() if path else [], 1):
            try:
                self._read(json.loads(line), turns)
            except (ValueError, KeyError, TypeError) as error:
                raise BenchError(f"{path}:{number} is no campaign of ours; delete it") from error
        self._turns = {turn: found for turn, found in turns.items() if found.keys() >= {*fuzzers}}

    def _read(self, row: dict[str, Any], turns: dict[Turn, dict[str, Measurement]]) -> None:
        if row["version"] != VERSION:
            raise ValueError("another version")
        if row["seconds"] == self._seconds:
            turns.setdefault((row["library"], row["trial"]), {})[row["fuzzer"]] = Measurement(
                Result(row["rate"], row["memory"], early_end=row["early_end"]),
                dict(row["growth"]),
                Remains(*row["remains"]) if row["remains"] else None,
            )

    def find(self, turn: Turn, fuzzer: str) -> Measurement | None:
        return self._turns.get(turn, {}).get(fuzzer)

    def add(self, turn: Turn, fuzzer: str, measurement: Measurement) -> None:
        result = measurement.result
        row = {
            "version": VERSION,
            "library": turn[0],
            "trial": turn[1],
            "fuzzer": fuzzer,
            "seconds": self._seconds,
            "processor": processor(),
            "rate": round(result.rate),
            "memory": round(result.memory),
            "early_end": result.early_end,
            "growth": [*measurement.growth.items()],
            "remains": measurement.remains,
        }
        if self._path:
            with self._lock, self._path.open("a") as file:
                print(json.dumps(row, separators=(",", ":")), file=file)
