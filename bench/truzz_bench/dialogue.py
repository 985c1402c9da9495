"""Reading the dialogue that `truzz-pt run` prints for a session."""

import re
from collections.abc import Sequence

PART = re.compile(rb"^([<>]) (.*(?:\n  .*)*)", re.M)
DUMP_ROW = re.compile(rb"[0-9a-f]{4,} ((?: [0-9a-f]{2})+) +\|.*\|")

Dialogue = list[tuple[bytes, bytes]]  # `>` to the target or `<` from it, and the bytes


def _decode(text: bytes) -> bytes:
    lines = text.split(b"\n  ")
    rows = [row[1] for line in lines if (row := DUMP_ROW.fullmatch(line))]
    if len(rows) == len(lines):
        return bytes.fromhex(b"".join(rows).decode())
    return b"".join(lines).decode("unicode_escape").encode("latin-1")


def read_dialogue(output: bytes, masks: Sequence[bytes] = ()) -> Dialogue:
    """A mask is a pattern, whose matches in the target's parts become as many question marks."""
    dialogue = []
    for side, text in PART.findall(output):
        content = _decode(text)
        for mask in masks if side == b"<" else ():
            content = re.sub(mask, lambda found: b"?" * len(found[0]), content, flags=re.S)
        dialogue.append((side, content))
    return dialogue
