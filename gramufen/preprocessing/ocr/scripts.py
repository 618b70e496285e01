"""The scripts that Tesseract reads, with its language models for each."""

from dataclasses import dataclass

import regex

MAX_NOISE_SHARE = 0.35


@dataclass(frozen=True)
class Script:
    letter: regex.Pattern[str]  # Matches the letters that are evidence of this script.
    languages: tuple[str, ...]  # The first one detects the script.
    # What its model confidently turns the letters of other scripts into.
    noise: regex.Pattern[str] | None = None

    def is_plausible(self, text: str) -> bool:
        """Whether `text` has a letter of this script, and little noise."""
        noise_count = len(self.noise.findall(text)) if self.noise else 0
        return bool(self.letter.search(text)) and noise_count <= max(3, MAX_NOISE_SHARE * len(text))


VIETNAMESE = Script(regex.compile(r"(?i)[đơư\u1ea0-\u1ef9]"), ("vie",))
GREEK = Script(regex.compile(r"\p{Greek}"), ("ell",))
CYRILLIC = Script(regex.compile(r"\p{Cyrillic}"), ("rus", "ukr", "srp"))
SCRIPTS = (
    CYRILLIC,
    Script(regex.compile(r"\p{Arabic}"), ("ara", "fas")),
    Script(regex.compile(r"\p{Devanagari}"), ("hin", "mar")),
    Script(regex.compile(r"\p{Bengali}"), ("ben",)),
    Script(regex.compile(r"\p{Hangul}"), ("kor",)),
    Script(regex.compile(r"\p{Hebrew}"), ("heb",)),
    Script(regex.compile(r"\p{Tamil}"), ("tam",)),
    GREEK,
    Script(regex.compile(r"[ก-ฮ]"), ("tha",), noise=regex.compile(r"[ทนหพ\d]")),
    VIETNAMESE,
)
LANGUAGES = tuple(language for script in SCRIPTS for language in script.languages)
# A model is confident in a related language, whose extra letters it replaces. These letters and
# words tell the languages of one script apart.
LANGUAGE_MARKERS = {
    "rus": regex.compile(r"(?i)[ыэёъ]"),
    "ukr": regex.compile(r"(?i)(?<!ь)і|[їєґ]"),
    "srp": regex.compile(r"(?i)[јђћљњџ]"),
    "ara": regex.compile(r"[ةأإ]|^ال"),
    "fas": regex.compile(r"[پچژگ]|^(?:از|است|این|با|برای|در|را|که|شد)\b"),
    "hin": regex.compile(r"^(?:है|हैं|और|के|में|से|को)\b"),
    "mar": regex.compile(r"ळ|च्या\b|^(?:आहे|आणि)\b"),
}
