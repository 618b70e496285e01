"""What each of a post's files declares about its origin, as a finding."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image

from gramufen.errors import InputError
from gramufen.evidence.finding import Assessment, Finding, NotSearched
from gramufen.evidence.provenance import capture
from gramufen.evidence.provenance.credentials import Credentials, CredentialsReader
from gramufen.evidence.provenance.generators import (
    AI_SOURCE_TYPES,
    SOURCE_TYPES,
    AiLabel,
    detect_ai_label,
    detect_source_type,
    select_source_type,
)
from gramufen.evidence.provenance.tags import Tags, read_image_tags, read_video_tags, sanitize_text
from gramufen.evidence.provenance.validation import CONTENT_CHANGED, State
from gramufen.inputs.media_files import MediaFile
from gramufen.preprocessing.post import Post

ABSENCE_NOTE = (
    "No Content Credentials or AI label were found in the file. "
    "That proves nothing: most platforms strip them."
)
UNREADABLE_FILE_MESSAGE = "A file was moved or changed before its provenance could be read."
VIDEO_CHANGED_DESCRIPTION = "the video was changed after it was signed"
DATE_LABELS = {"captured": "Taken or made", "modified": "Last saved", "signed": "Signed"}
STATE_LABELS: dict[State, str] = {
    "valid": "intact",
    "expired": "expired",
    "incomplete": "incomplete",
    "unverifiable": "not checkable",
    "invalid": "broken",
}


@dataclass(frozen=True)
class Provenance(Finding):
    kind = "provenance"
    title = "Provenance"

    credentials: State | None  # "valid" means unchanged since signing. Anyone can sign.
    fault: str | None  # Why they are not valid.
    ingredient_faults: list[str]  # Tampering found in the files that this one was made from.
    signer: str | None  # As its certificate names it.
    signer_verified: bool  # Whether that certificate chains to the trust list.
    actions: list[str]  # From the credentials, oldest first.
    has_remote_credentials: bool  # The file has a URL for them, which is never fetched.
    declared_ai: bool
    is_ai_uncertain: bool  # The only declaration is GB 45438's "possibly" or "suspected".
    declaration: str | None  # How the file says it was made, for display.
    source_type: str | None  # IPTC's term.
    generator: str | None  # The AI, or else the program that wrote the credentials.
    camera: str | None
    software: str | None
    credit: str | None
    dates: dict[str, str]  # ISO 8601, under the keys of DATE_LABELS.
    has_location: bool  # The coordinates are never exposed.
    note: str | None  # ABSENCE_NOTE, where it applies.

    @property
    def facts(self) -> dict[str, str]:
        """The non-empty fields as display text, by label."""
        facts = {
            "Declared as": self.declaration,
            "Made with": self.generator,
            "Content Credentials": self._describe_credentials(),
            "Signer": self._describe_signer(),
            "Recorded steps": ", ".join(self.actions),
            "Camera": self.camera,
            **{DATE_LABELS[name]: _format_date(date) for name, date in self.dates.items()},
            "Software": self.software,
            "Credit": self.credit,
            "Location": "the file records one" if self.has_location else None,
        }
        return {label: fact for label, fact in facts.items() if fact}

    @property
    def summary(self) -> str:
        return "; ".join(f"{label}: {fact}" for label, fact in self.facts.items())

    @property
    def assessment(self) -> Assessment:
        if self.declared_ai:
            return "declared AI image"
        if self.credentials == "invalid":
            return "broken credentials"
        return "related evidence" if self.ingredient_faults else "no evidence"

    def _describe_credentials(self) -> str | None:
        if self.credentials is None:
            return "kept online, and not fetched" if self.has_remote_credentials else None
        state = STATE_LABELS[self.credentials] + (f" ({self.fault})" if self.fault else "")
        if not self.ingredient_faults:
            return state
        state = state if self.fault else "unchanged since the last signing"
        return f"{state}, but {', and '.join(self.ingredient_faults)}"

    def _describe_signer(self) -> str | None:
        if self.signer is None:
            return None
        status = "verified" if self.signer_verified else "not verified: anyone can use a name"
        return f"{self.signer} ({status})"


class ProvenanceFinder:
    def __init__(self) -> None:
        self.reader = CredentialsReader()

    def find(self, posts: Sequence[Post]) -> list[list[Finding]]:
        return [[self.read(file, index) for index, file in enumerate(post.files)] for post in posts]

    def read(self, file: MediaFile, media_index: int) -> Provenance | NotSearched:
        """A PIL image keeps its EXIF and XMP, but credentials are validated against a file."""
        source = file.source
        try:
            if isinstance(source, Image.Image):
                tags, credentials = read_image_tags(source), None
            else:
                tags = read_video_tags(source) if file.is_container else read_image_tags(source)
                credentials = self.reader.read(source)
        except (InputError, OSError):  # A video's path is reopened after preprocessing.
            return NotSearched(UNREADABLE_FILE_MESSAGE, media_index=media_index)
        return _build_provenance(tags, credentials, file.is_video, media_index)


def _build_provenance(
    tags: Tags, credentials: Credentials | None, is_video: bool, media_index: int
) -> Provenance:
    signed = credentials or Credentials(fault=None)
    tagged_type, label = detect_source_type(tags), detect_ai_label(tags)
    source_type = select_source_type(filter(None, [signed.source_type, tagged_type]))
    has_ai_type = source_type in AI_SOURCE_TYPES
    declared_ai = has_ai_type or label is not None
    is_only_ingredient = signed.is_ai_from_ingredient and tagged_type not in AI_SOURCE_TYPES
    generator = label.generator if label else None
    if signed.source_type in AI_SOURCE_TYPES or not declared_ai:
        generator = signed.generator or generator
    state: State | None = None if credentials is None else "valid"
    state, fault = signed.fault or (state, None)
    captured = capture.get_capture_date(tags)
    modified = capture.get_modification_date(tags, captured)
    dates = {"captured": captured, "modified": modified, "signed": signed.signed}
    return Provenance(
        media_index=media_index,
        credentials=state,
        fault=VIDEO_CHANGED_DESCRIPTION if is_video and signed.fault is CONTENT_CHANGED else fault,
        ingredient_faults=list(signed.ingredient_faults),
        signer=signed.signer,
        signer_verified=signed.signer_verified,
        actions=list(signed.actions),
        has_remote_credentials=tags.xmp.get("provenance", "").startswith("http"),
        declared_ai=declared_ai,
        is_ai_uncertain=label is not None and label.is_uncertain and not has_ai_type,
        declaration=_describe_declaration(source_type, label, is_only_ingredient),
        source_type=source_type,
        generator=generator,
        camera=capture.get_camera(tags),
        software=capture.get_software(tags),
        credit=sanitize_text(next(iter(tags.get_values("Credit")), None)),
        dates={name: date for name, date in dates.items() if date},
        has_location=capture.has_location(tags),
        note=None if credentials or declared_ai else ABSENCE_NOTE,
    )


def _describe_declaration(
    source_type: str | None, label: AiLabel | None, is_only_ingredient: bool
) -> str | None:
    description = SOURCE_TYPES.get(source_type or "")
    if source_type in AI_SOURCE_TYPES:
        return (
            f"{description}, in an earlier version or a part" if is_only_ingredient else description
        )
    if label is None:
        return description
    if label.is_uncertain:
        return "possibly AI-generated"
    return "edited with generative AI" if label.is_edit else "AI-generated"


def _format_date(date: str) -> str:
    match = re.fullmatch(r"(.+)T(\d\d:\d\d:\d\d)[.\d]*(.*)", date)
    if match is None:
        return date
    day, time, offset = match.groups()
    return f"{day} {time} " + (f"UTC{offset}" if offset else "(time zone not recorded)")
