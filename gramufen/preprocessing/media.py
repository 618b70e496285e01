"""An image to its recognized text and, for a screenshot, the picture inside it."""

from dataclasses import dataclass
from threading import Condition
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached
from PIL import Image

from gramufen.inputs.decoded_image import DecodedImage, decode_image
from gramufen.inputs.images import ImageSource, load_image
from gramufen.preprocessing.ocr.detection import TextDetector
from gramufen.preprocessing.ocr.geometry import Box
from gramufen.preprocessing.ocr.language_data import LanguageData
from gramufen.preprocessing.ocr.multilingual import MultilingualRecognizer
from gramufen.preprocessing.ocr.network import OcrNetwork
from gramufen.preprocessing.ocr.pipeline import OcrPipeline
from gramufen.preprocessing.ocr.prefilter import (
    TextPrefilter,
    may_be_screen,
    may_contain_small_text,
)
from gramufen.preprocessing.ocr.recognition import TextRecognizer
from gramufen.preprocessing.ocr.tesseract import TesseractRecognizer
from gramufen.preprocessing.screenshots.layout import detect_layout
from gramufen.preprocessing.screenshots.result import OcrResult, classify_text

PHOTO_SHORT_SIDE = 1000
SCREEN_SHORT_SIDE = 2200  # Keeps a 4K screenshot at its full size.
MIN_LARGE_SCREEN_SIDE = 1500  # The long side from which a thumbnail can lose a screen's text.
MAX_OCR_PIXELS = 40_000_000
CACHE_SIZE = 64

RelativeBox = tuple[float, float, float, float]  # Left, top, right and bottom, from 0 to 1.
FULL_IMAGE: RelativeBox = (0, 0, 1, 1)


@dataclass(frozen=True)
class Media:
    """One image of a post with all that preprocessing derives from it."""

    original_image: DecodedImage
    # `original_image` itself, the picture inside a screenshot, or None for an image of text.
    cropped_image: DecodedImage | None
    ocr: OcrResult = OcrResult()
    index: int = 0  # Of its file among the post's.
    timestamp: float | None = None  # In seconds, for a video's keyframe.
    crop_box: RelativeBox = FULL_IMAGE  # Of `cropped_image` within `original_image`.


class _Analysis(NamedTuple):
    """The cached part of a `Media`. It omits the original image, whose file can be large."""

    ocr: OcrResult = OcrResult()
    is_cropped: bool = False
    cropped_image: DecodedImage | None = None
    crop_box: RelativeBox = FULL_IMAGE


class ImagePreprocessor:
    """Runs the OCR stages, and caches the most recent results by image digest. Thread-safe."""

    def __init__(self, prefilter: TextPrefilter, pipeline: OcrPipeline) -> None:
        self.prefilter = prefilter
        self.pipeline = pipeline
        cache = cached(LRUCache(CACHE_SIZE), key=lambda image: image.digest, condition=Condition())
        self._get_analysis = cache(self._analyze)

    @classmethod
    def create_default(cls) -> "ImagePreprocessor":
        """The standard stages, with an empty cache. No model is loaded until it is needed."""
        detector = TextDetector(OcrNetwork("det"))
        recognizer = TextRecognizer(OcrNetwork("rec"))
        multilingual = MultilingualRecognizer(TesseractRecognizer(LanguageData()), recognizer)
        return cls(TextPrefilter(detector), OcrPipeline(detector, recognizer, multilingual))

    def preprocess(self, source: ImageSource) -> Media:
        image = decode_image(source)
        analysis = self._get_analysis(image)
        cropped_image = analysis.cropped_image if analysis.is_cropped else image
        return Media(image, cropped_image, analysis.ocr, crop_box=analysis.crop_box)

    def _analyze(self, decoded_image: DecodedImage) -> _Analysis:
        image = self._load_for_ocr(decoded_image)
        if image is None:
            return _Analysis()
        pixels = np.asarray(image)
        transcript = self.pipeline.transcribe(pixels)
        layout = detect_layout(pixels, transcript.lines) if transcript.lines else None
        image_box = Box(0, 0, *image.size)
        ocr = classify_text(transcript, layout, image_box)
        if layout is None or layout.picture == image_box:
            return _Analysis(ocr)
        if layout.picture is None:
            return _Analysis(ocr, is_cropped=True)
        cropped_image = decode_image(load_image(image.crop(layout.picture)))
        left, top, right, bottom = np.divide(layout.picture, image.size * 2).tolist()
        return _Analysis(ocr, True, cropped_image, (left, top, right, bottom))

    def _load_for_ocr(self, decoded_image: DecodedImage) -> Image.Image | None:
        """The image at the resolution for OCR, or None if the prefilter finds no text."""
        has_text = self.prefilter.may_contain_text(decoded_image.image)
        is_screen = may_be_screen(decoded_image.image)
        if not (has_text or is_screen):
            return None
        short_side = SCREEN_SHORT_SIDE if is_screen else PHOTO_SHORT_SIDE
        image = load_image(decoded_image.source, short_side)
        image = image.reduce(1 + int((image.width * image.height / MAX_OCR_PIXELS) ** 0.5))
        is_large = max(image.size) >= MIN_LARGE_SCREEN_SIDE
        return image if has_text or (is_large and may_contain_small_text(image)) else None


_default_preprocessor = ImagePreprocessor.create_default()


def preprocess_image(source: ImageSource) -> Media:
    """Decode an image, recognize its text and crop a screenshot to its picture. Thread-safe."""
    return _default_preprocessor.preprocess(source)


def detect_text_boxes(pixels: np.ndarray) -> list[Box]:
    """The boxes of the text lines in RGB `pixels`, without recognition."""
    return [region.box for region in _default_preprocessor.pipeline.detector.detect(pixels)]
