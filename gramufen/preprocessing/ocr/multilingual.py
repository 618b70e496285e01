"""A second pass over the lines that the Latin and CJK recognizer did not read in full.

The script is detected by trial: a sample of the longest such line is recognized in each script.
Lengths are in line heights.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby

from gramufen.preprocessing.ocr.candidate import Candidate
from gramufen.preprocessing.ocr.recognition import HOMOGLYPHS, TextRecognizer
from gramufen.preprocessing.ocr.scripts import CYRILLIC, GREEK, LANGUAGE_MARKERS, SCRIPTS, Script
from gramufen.preprocessing.ocr.tesseract import TesseractRecognizer
from gramufen.preprocessing.ocr.words import Word, join_words

MIN_PIXEL_HEIGHT = 10
MIN_SAMPLE_LENGTH = 4
MAX_FAILED_DETECTION_COUNT = 2
# Fractions of a sample's length that are confident words of one script.
MIN_SCRIPT_SHARE = 0.3
DECISIVE_SCRIPT_SHARE = 0.55
LANGUAGE_TRIAL_LINE_COUNT = 3
MARKER_BONUS = 0.04  # Added to a language's confidence for each of up to four marker words.
# Tesseract's confidence is about 0.9 for a correct word, and under 0.7 in another script.
HIGH_CONFIDENCE = 0.85
MIN_CONFIDENCE = 0.75
MIN_CONTINUATION_CONFIDENCE = 0.45  # Of a line that is adjacent to one with MIN_CONFIDENCE.
MIN_WORD_CONFIDENCE = 0.3  # Of a word without a letter of the script.

LANGUAGE_SCRIPTS = {language: script for script in SCRIPTS for language in script.languages}


@dataclass(frozen=True)
class _Reading:
    words: list[Word]
    script: Script

    @property
    def confidence(self) -> float:
        """The mean over the words, weighted by their width. 0 if they are not in the script."""
        if not self.script.is_plausible("".join(word.text for word in self.words)):
            return 0
        total_width = max(sum(word.width for word in self.words), 1e-6)
        return sum(word.confidence * word.width for word in self.words) / total_width

    @property
    def text(self) -> str:
        return join_words(
            word
            for word in self.words
            if word.confidence > MIN_WORD_CONFIDENCE or self.script.letter.search(word.text)
        )


_ReadLine = Callable[[Candidate, str], _Reading]


class MultilingualRecognizer:
    def __init__(self, tesseract: TesseractRecognizer, latin_recognizer: TextRecognizer) -> None:
        self.tesseract = tesseract
        self.latin_recognizer = latin_recognizer

    def recognize_lines(self, candidates: Sequence[Candidate]) -> list[str | None]:
        """The text of each of one image's lines: from this pass, from the first, or None."""
        read_line = cache(self._read_line)
        doubtful = [
            candidate
            for candidate in candidates
            if candidate.region.height >= MIN_PIXEL_HEIGHT
            and (candidate.possible_scripts or candidate.is_ambiguous)
        ]
        languages = self._detect_languages(doubtful, read_line)
        texts = {candidate: _find_text(candidate, languages, read_line) for candidate in doubtful}
        accepted = [candidate for candidate, text in texts.items() if text]
        for candidate in doubtful:
            if candidate.recognition.text is None and any(map(candidate.is_adjacent, accepted)):
                texts[candidate] = _find_text(
                    candidate, languages, read_line, MIN_CONTINUATION_CONFIDENCE
                )
        return [texts.get(candidate) or candidate.recognition.text for candidate in candidates]

    def detect_script(self, candidate: Candidate, scripts: Sequence[Script]) -> Script | None:
        """The one of `scripts` in which most of `candidate`'s sample is read with confidence."""
        best_script, best_share = None, MIN_SCRIPT_SHARE
        for script in scripts:
            words = self.tesseract.recognize(candidate.sample, script.languages[0])
            height, width = candidate.sample.shape
            if (share := _measure_script_length(words, script) * height / width) > best_share:
                best_script, best_share = script, share
            if share > DECISIVE_SCRIPT_SHARE:
                break
        return best_script

    def _detect_languages(self, candidates: list[Candidate], read_line: _ReadLine) -> list[str]:
        """One language for each script in `candidates`."""
        candidates = [c for c in candidates if c.region.aspect_ratio > MIN_SAMPLE_LENGTH]
        candidates.sort(key=lambda c: (-len(c.possible_scripts), -c.region.aspect_ratio))
        languages: list[str] = []
        failure_count = 0
        for candidate in candidates:
            if failure_count >= MAX_FAILED_DETECTION_COUNT or not candidate.possible_scripts:
                break
            if _find_text(candidate, languages, read_line):
                continue
            scripts = [s for s in candidate.possible_scripts if not {*s.languages} & {*languages}]
            if script := self.detect_script(candidate, scripts):
                others = [other for other in candidates if other is not candidate]
                trial_lines = [candidate, *others][:LANGUAGE_TRIAL_LINE_COUNT]
                languages.append(_choose_language(script, trial_lines, read_line))
            else:
                failure_count += 1
        return languages

    def _read_line(self, candidate: Candidate, language: str) -> _Reading:
        """Each run of doubtful words is recognized again, as a Latin name, link or number."""
        script = LANGUAGE_SCRIPTS[language]
        words = self.tesseract.recognize(candidate.foreground, language)
        words.sort(key=lambda word: word.left + word.right)
        runs = [list(run) for _, run in groupby(words, _may_be_latin)]
        height = len(candidate.crop)
        for index, run in enumerate(runs):
            if not _may_be_latin(run[0]) or len(runs) == 1:
                continue
            left = max(0, round(runs[index - 1][-1].right * height)) if index else 0
            right = round(runs[index + 1][0].left * height) if index + 1 < len(runs) else None
            if (crop := candidate.crop[:, left:right]).shape[1] < height / 2:
                continue
            text = self.latin_recognizer.recognize(crop).text or ""
            is_homoglyphs = script in (CYRILLIC, GREEK) and HOMOGLYPHS.fullmatch(text)
            if len(text) > 1 and text.isascii() and not is_homoglyphs:
                runs[index] = [Word(text, run[0].left, run[-1].right, HIGH_CONFIDENCE)]
        return _Reading([word for run in runs for word in run], script)


def _may_be_latin(word: Word) -> bool:
    """A model without Latin letters reads them with low confidence, or as digits."""
    digit_count = sum(map(str.isdigit, word.text))
    return word.confidence < MIN_CONFIDENCE or digit_count >= 4


def _measure_script_length(words: list[Word], script: Script) -> float:
    """The total width of the confident `words`, if they are plausibly in `script`."""
    words = [word for word in words if word.confidence > HIGH_CONFIDENCE]
    if not script.is_plausible("".join(word.text for word in words)):
        return 0
    return sum(word.width for word in words if any(map(str.isalpha, word.text)))


def _choose_language(script: Script, candidates: list[Candidate], read_line: _ReadLine) -> str:
    """By the confidence in the first of `candidates`, and the marker words in all of them."""

    def score_language(language: str) -> float:
        readings = [read_line(candidate, language) for candidate in candidates]
        marker_count = sum(
            word.confidence > MIN_CONFIDENCE and bool(LANGUAGE_MARKERS[language].search(word.text))
            for reading in readings
            for word in reading.words
        )
        return readings[0].confidence + MARKER_BONUS * min(marker_count, 4)

    languages = script.languages
    return max(languages, key=score_language) if len(languages) > 1 else languages[0]


def _find_text(
    candidate: Candidate,
    languages: list[str],
    read_line: _ReadLine,
    min_confidence: float = MIN_CONFIDENCE,
) -> str | None:
    """The most confident reading. Replacing a complete first pass takes HIGH_CONFIDENCE."""
    min_confidence = min_confidence if candidate.is_incomplete else HIGH_CONFIDENCE
    readings = [read_line(candidate, language) for language in languages]
    best = max(readings, key=lambda reading: reading.confidence, default=None)
    return best.text if best and best.confidence >= min_confidence else None
