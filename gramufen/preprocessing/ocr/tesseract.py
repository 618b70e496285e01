"""Recognition of one line in a given language, by Tesseract."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from threading import Lock
from typing import Any

import cv2
import numpy as np
import regex

from gramufen.preprocessing.ocr.language_data import LanguageData
from gramufen.preprocessing.ocr.words import Word
from gramufen.scheduling import yield_to_shorter_jobs

INPUT_HEIGHT = 56
PADDING = 12
VARIABLES = {
    "debug_file": os.devnull,
    "tessedit_do_invert": "0",  # The input is always dark on light.
}
# By default these get a space after each syllable. The remedy drops spaces in right-to-left text.
SYLLABIC_LANGUAGES = "kor", "tha"
CORRECTIONS = {  # Of the models' output, in NFD.
    r"\p{Bidi_Control}": "",
    r"\u200c(?!\p{Arabic})": "",  # The Indic models append a non-joiner to a word.
    "\u0e4d\u0e32": "\u0e33",  # Thai sara am.
    r"(?<=\b\p{Greek})[\u0313\u0314](?!\w)": "",  # The Greek model also has ancient accents.
    r"(?<=\p{Greek})[\u0313\u0314]\u0301?": "\u0301",
    "\u03bc?\u00b5\u03bc?": "\u03bc",  # The micro sign replaces or doubles mu.
}
COMPILED_CORRECTIONS = {regex.compile(pattern): text for pattern, text in CORRECTIONS.items()}


class TesseractRecognizer:
    """Loads each language on first use. Thread-safe."""

    def __init__(self, language_data: LanguageData) -> None:
        self.language_data = language_data
        self._engines: dict[str, Any] = {}
        self._lock = Lock()

    def recognize(self, foreground: np.ndarray, language: str) -> list[Word]:
        """The words in one line's `foreground`, or none without the language data."""
        directory = None if language in self._engines else self.language_data.get_directory()
        yield_to_shorter_jobs()
        with self._lock:
            if directory and language not in self._engines:
                self._engines[language] = _create_engine(directory, language)
            if (engine := self._engines.get(language)) is None:
                return []
            gray = _to_input(foreground)
            # Tesseract's line finder rejects some lines. Its raw mode is less accurate.
            words = list(_read_words(engine, gray, is_raw=False))
            return words or list(_read_words(engine, _trim_rows(gray), is_raw=True))


def _create_engine(directory: Path, language: str) -> Any:
    from tesserocr import OEM, PyTessBaseAPI

    variables = VARIABLES | {"preserve_interword_spaces": str(int(language in SYLLABIC_LANGUAGES))}
    return PyTessBaseAPI(str(directory), language, oem=OEM.LSTM_ONLY, variables=variables)


def _to_input(foreground: np.ndarray) -> np.ndarray:
    """Black text on white, INPUT_HEIGHT pixels high, with PADDING around it."""
    gray = (255 - 255 * foreground).astype(np.uint8)
    size = max(1, round(gray.shape[1] * INPUT_HEIGHT / len(gray))), INPUT_HEIGHT
    interpolation = cv2.INTER_AREA if len(gray) > INPUT_HEIGHT else cv2.INTER_CUBIC
    return np.pad(cv2.resize(gray, size, interpolation=interpolation), PADDING, constant_values=255)


def _trim_rows(gray: np.ndarray) -> np.ndarray:
    """The raw mode scales the entire image to the network's height."""
    _, top, _, height = cv2.boundingRect((gray < 128).astype(np.uint8))
    return gray[max(0, top - 4) : top + height + 4]


def _read_words(engine: Any, gray: np.ndarray, is_raw: bool) -> Iterator[Word]:
    """The plain text has the spaces. The table has boxes and confidences, at times by syllable."""
    from tesserocr import PSM

    height, width = gray.shape
    engine.SetPageSegMode(PSM.RAW_LINE if is_raw else PSM.SINGLE_LINE)
    engine.SetImageBytes(gray.tobytes(), width, height, 1, width)
    texts = _normalize_text(engine.GetUTF8Text()).split()
    rows = (row.split("\t") for row in engine.GetTSVText(0).split("\n") if row.startswith("5\t"))
    characters = [
        (int(left), int(left) + int(box_width), float(confidence))
        for *_, left, _, box_width, _, confidence, text in rows
        for _ in "".join(_normalize_text(text).split())
    ]
    for text in texts:
        if not characters:
            return
        lefts, rights, confidences = np.array(characters[: len(text)]).T
        del characters[: len(text)]
        left, right = (np.array([lefts.min(), rights.max()]) - PADDING) / INPUT_HEIGHT
        yield Word(unicodedata.normalize("NFC", text), left, right, confidences.mean() / 100)


def _normalize_text(text: str) -> str:
    text = unicodedata.normalize("NFD", text)
    for pattern, replacement in COMPILED_CORRECTIONS.items():
        text = pattern.sub(replacement, text)
    return text
