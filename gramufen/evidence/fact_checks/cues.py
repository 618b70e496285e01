"""Matching the cue words of cues.toml, in all its languages at once."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Literal

import regex

CueKind = Literal["refutation", "attribution", "question", "time_sensitive", "media"]


def has_cue(kind: CueKind, text: str) -> bool:
    return _compile_patterns()[kind].search(text) is not None


@cache
def _compile_patterns() -> dict[str, regex.Pattern[str]]:
    kinds = tomllib.loads(Path(__file__).with_name("cues.toml").read_text(encoding="utf-8"))
    return {
        kind: regex.compile(rf"(?<!\w)(?:{'|'.join(patterns.values())})", regex.IGNORECASE)
        for kind, patterns in kinds.items()
    }
