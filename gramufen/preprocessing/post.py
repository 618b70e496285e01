"""A preprocessed post, which the model, the evidence and training all read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from gramufen import limits
from gramufen.errors import InputError
from gramufen.inputs.decoded_image import DecodedImage
from gramufen.inputs.media_files import MediaFile, MediaInput, list_media_sources, open_media_file
from gramufen.preprocessing.keyframes import extract_keyframes
from gramufen.preprocessing.media import Media, preprocess_image
from gramufen.preprocessing.tokens import TokenizedText, tokenize_text

MAX_KEYFRAMES_PER_VIDEO = 12
MAX_KEYFRAMES_PER_POST = 30

NO_WORDS_NOTE = "The text has no words once links, mentions and punctuation are left out."
TEXT_FROM_IMAGE_NOTE = (
    "No words were typed, so the words in the image were read and scored. Check them."
)
CROPPED_NOTE = "The image is a screenshot, so the picture inside it was scored, without its frame."
TEXT_ONLY_IMAGE_NOTE = "The image holds words and no picture, so it has no image score."
UNREAD_TEXT_NOTE = (
    "Some writing in the image was left unread: it is in a script that can't be read here, "
    "or is too unclear or too long. Type it in to have it checked."
)
VIDEO_NOTE = (
    "The video was checked by a few of its frames, and its sound was not. "
    "Type in what is said to have it checked."
)


@dataclass(frozen=True)
class Post:
    """The evidence reads `text`, `media` and `files`; the model, `tokens` and `scored_images`."""

    text: str  # As typed.
    tokens: TokenizedText
    media: tuple[Media, ...] = ()  # One per image or keyframe.
    is_text_from_image: bool = False  # Whether `tokens` come from OCR, because none were typed.
    files: tuple[MediaFile, ...] = ()  # Indexed by `Media.index`.

    @property
    def scored_media(self) -> list[Media]:
        """The items of `media` that contain a picture, without duplicates."""
        by_digest: dict[str, Media] = {}
        for media in self.media:
            if media.cropped_image:
                by_digest.setdefault(media.cropped_image.digest, media)
        return list(by_digest.values())

    @property
    def scored_images(self) -> list[DecodedImage]:
        """The cropped image of each of `scored_media`. An image of text has none."""
        return [media.cropped_image for media in self.scored_media if media.cropped_image]

    @property
    def scored_image(self) -> DecodedImage | None:
        """The first of `scored_images`."""
        return next(iter(self.scored_images), None)

    @property
    def notes(self) -> list[str]:
        """What preprocessing omitted or replaced, for display."""
        notes = []
        if self.text.strip() and (self.is_text_from_image or not self.tokens):
            notes.append(NO_WORDS_NOTE)
        if self.is_text_from_image:
            notes.append(TEXT_FROM_IMAGE_NOTE)
        for media in self.media:
            prefix = _format_file_prefix(media.index, len(self.files))
            notes += [prefix + note for note in _list_media_notes(media)]
        return list(dict.fromkeys(notes))


def preprocess_post(text: str | None, image: MediaInput | None) -> Post:
    """Tokenize `text`, and decode and read each image or video in `image`.

    Typed words take precedence over OCR's. Every file's size is checked before any is decoded.
    """
    if not isinstance(text, str | None):
        raise InputError(f"The text must be a string or None, not {type(text).__name__}.")
    text = text or ""
    tokens = tokenize_text(text)
    files = _open_files(image)
    video_count = max(1, sum(file.is_video for file in files))
    max_keyframe_count = min(MAX_KEYFRAMES_PER_VIDEO, MAX_KEYFRAMES_PER_POST // video_count)
    media: list[Media] = []
    for index, file in enumerate(files):
        with _add_file_to_errors(index, len(files)):
            media += [replace(m, index=index) for m in preprocess_file(file, max_keyframe_count)]
    if not tokens and (ocr_tokens := tokenize_text(_join_post_texts(media))):
        return Post(text, ocr_tokens, tuple(media), is_text_from_image=True, files=files)
    return Post(text, tokens, tuple(media), files=files)


def preprocess_file(
    file: MediaFile, max_keyframe_count: int = MAX_KEYFRAMES_PER_VIDEO
) -> list[Media]:
    """Return one item for an image, or one per keyframe for a video. Thread-safe."""
    if file.video_source is None:
        return [preprocess_image(file.source)]
    return [
        replace(preprocess_image(keyframe.image), timestamp=keyframe.timestamp)
        for keyframe in extract_keyframes(file.video_source, max_keyframe_count)
    ]


def _open_files(image: MediaInput | None) -> tuple[MediaFile, ...]:
    sources = list_media_sources(image)
    if len(sources) > limits.MAX_MEDIA_COUNT:
        raise InputError(
            f"The post has {len(sources):,} images or videos, and the limit is "
            f"{limits.MAX_MEDIA_COUNT}. Check it in parts."
        )
    files = []
    for index, source in enumerate(sources):
        with _add_file_to_errors(index, len(sources)):
            files.append(open_media_file(source))
    return tuple(files)


def _join_post_texts(media: Sequence[Media]) -> str:
    """Join the OCR texts, without those that another contains: a caption spans many keyframes."""
    texts = list(dict.fromkeys(filter(None, (item.ocr.post_text for item in media))))
    distinct = [text for text in texts if sum(text in other for other in texts) == 1]
    return "\n".join(distinct)[: limits.MAX_TEXT_CHARACTERS]


def _list_media_notes(media: Media) -> list[str]:
    notes = []
    if media.timestamp is not None:
        notes.append(VIDEO_NOTE)
    elif media.cropped_image is not media.original_image:
        notes.append(CROPPED_NOTE if media.cropped_image else TEXT_ONLY_IMAGE_NOTE)
    if media.ocr.has_unread_text:
        notes.append(UNREAD_TEXT_NOTE)
    return notes


def _format_file_prefix(index: int, file_count: int) -> str:
    return f"File {index + 1} of {file_count}: " if file_count > 1 else ""


@contextmanager
def _add_file_to_errors(index: int, file_count: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{_format_file_prefix(index, file_count)}{error}") from error
