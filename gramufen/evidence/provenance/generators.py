"""Declarations of AI generation: IPTC's fields, China's AIGC label and generators' tags."""

import html
import re
from collections.abc import Iterable
from typing import NamedTuple

from gramufen.evidence.provenance.tags import Tags, sanitize_text

AI_SOURCE_TYPES = {
    "compositeWithTrainedAlgorithmicMedia": "edited with generative AI",
    "compositeSynthetic": "partly AI-generated",
    "trainedAlgorithmicMedia": "AI-generated",
    "trainedAlgorithmicData": "AI-generated",
}
SOURCE_TYPES = AI_SOURCE_TYPES | {
    "digitalCapture": "taken with a camera",
    "computationalCapture": "merged by a camera from several frames",
    "negativeFilm": "scanned from a negative",
    "positiveFilm": "scanned from a slide",
    "print": "scanned from a print",
    "screenCapture": "captured from a screen",
    "virtualRecording": "recorded in a virtual world",
    "humanEdits": "edited by a person",
    "minorHumanEdits": "lightly edited by a person",
    "algorithmicallyEnhanced": "enhanced by software",
    "digitalCreation": "drawn by a person",
    "digitalArt": "drawn by a person",
    "dataDrivenMedia": "drawn from data",
    "algorithmicMedia": "drawn by software that is not AI",
    "composite": "put together from several images",
    "compositeCapture": "put together from several photos",
}
SOURCE_TYPE_URI = re.compile(r"(?:digitalsourcetype/|digsrctype:)\w+", re.IGNORECASE)

GENERATORS_BY_FIELD = {  # PNG text keywords that only one generator writes.
    "invokeai_metadata": "InvokeAI",
    "invokeai_graph": "InvokeAI",
    "sd-metadata": "InvokeAI",
    "fooocus_scheme": "Fooocus",
    "use_stable_diffusion_model": "Easy Diffusion",
}
GENERATORS_BY_SETTINGS = {  # A caption that only names a generator declares nothing.
    r"\bSteps: \d+, Sampler: ": "Stable Diffusion web UI",
    # A node in the API format, or a graph in the editor's. JSON inside JSON has escaped quotes.
    r'"class_type\\*":\s*\\*"|"(last_node_id|widgets_values)\\*":': "ComfyUI",
    r'"type":\s*"(KSampler|SamplerCustom|CLIPTextEncode)': "ComfyUI",
    r'"sui_image_params":': "SwarmUI",
    r" --[a-z]{1,12} [^\n]{0,400}Job ID: [0-9a-f]{8}-": "Midjourney",
}
GENERATOR_NAME = re.compile(
    r"(NovelAI|Midjourney|DALL.?E|Adobe Firefly|Stable Diffusion|ComfyUI|InvokeAI|Fooocus"
    r"|Draw Things|Ideogram|Leonardo\.Ai|(Apple )?Image Playground|Bing Image Creator)\b",
    re.IGNORECASE,
)
AI_CREDIT = re.compile(
    r"((?P<verb>Made|Generated|Created|Imagined|Edited) (with|by|using) (generative )?"
    r"(?P<name>(Google|Meta|Galaxy) AI)?(?(name)|AI)|AI[- ]generated( (image|content))?)\.?",
    re.IGNORECASE,
)
IPTC_AI_FIELDS = "AISystemUsed AISystemVersionUsed AIPromptInformation AIPromptWriterName".split()
NEGATIVE_VALUE = re.compile(r"(none|no|n/?a|false|-+)\.?", re.IGNORECASE)
GROK_SIGNATURE = re.compile(r"(ASCII)?Signature: [A-Za-z0-9+/=]{64,}")
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
# GB 45438's Label: 1 is AI-generated, 2 possibly so, and 3 suspected.
AIGC_LABEL = re.compile(r"""["']Label\\*["']\s*:\s*\\*["']?([123])\b""", re.IGNORECASE)


class AiLabel(NamedTuple):
    generator: str | None = None
    is_edit: bool = False
    is_uncertain: bool = False


def select_source_type(values: Iterable[str]) -> str | None:
    """Return the first term or URI in `values` that is a source type, preferring the AI types."""
    terms = {term.lower(): term for term in SOURCE_TYPES}
    names = [re.split("[/:]", value.strip("/ "))[-1].lower() for value in values]
    known_terms = [terms[name] for name in names if name in terms]
    return min(known_terms, key=lambda term: term not in AI_SOURCE_TYPES, default=None)


def find_source_type(text: str) -> str | None:
    return select_source_type(SOURCE_TYPE_URI.findall(text))


def detect_source_type(tags: Tags) -> str | None:
    """Read IPTC's current or older field, or a URI in an IIM field, since IIM has none for it."""
    fields = tags.get_values("DigitalSourceType", "DigitalSourceFileType")
    uris = SOURCE_TYPE_URI.findall(" ".join(tags.get_values("Instructions", "Source", "Credit")))
    return select_source_type([*fields, *uris])


def detect_ai_label(tags: Tags) -> AiLabel | None:
    """Return the most specific label in `tags`, apart from the source type."""
    if generator := _detect_generator(tags):
        return AiLabel(generator)
    for credit in tags.get_values("Credit", "Source", "Instructions"):
        if match := AI_CREDIT.fullmatch(credit):
            return AiLabel(match["name"], is_edit=(match["verb"] or "").lower() == "edited")
    if _get_affirmative_values(tags, *IPTC_AI_FIELDS):
        return AiLabel()
    if label := _find_aigc_label(tags):
        return AiLabel(is_uncertain=label != "1")
    return None


def _get_affirmative_values(tags: Tags, *names: str) -> list[str]:
    return [value for value in tags.get_values(*names) if not NEGATIVE_VALUE.fullmatch(value)]


def _detect_generator(tags: Tags) -> str | None:
    """Return the generator that wrote its name, settings or signature in the file."""
    values = [value for _, value in tags.list_fields()]
    names = [
        *_get_affirmative_values(tags, "AISystemUsed"),
        *(name for field, name in GENERATORS_BY_FIELD.items() if field in tags.texts),
        *filter(GENERATOR_NAME.match, tags.get_values("Software", "CreatorTool", "Make")),
        *filter(GENERATOR_NAME.fullmatch, tags.get_values("Credit")),
        *(
            name
            for pattern, name in GENERATORS_BY_SETTINGS.items()
            if any(re.search(pattern, value) for value in values)
        ),
    ]
    authors = tags.get_values("Artist", "creator", "Author")
    if any(map(UUID.fullmatch, authors)) and any(map(GROK_SIGNATURE.fullmatch, values)):
        names.append("Grok")
    return next(filter(None, map(sanitize_text, names)), None)


def _find_aigc_label(tags: Tags) -> str | None:
    """Return the lowest GB 45438 Label, from JSON in any field or from XMP properties."""
    labels = tags.get_values("AIGC/Label")
    if tags.get_values("ContentProducer"):  # Without it, Label is XMP's colour label.
        labels += tags.get_values("Label")
    for name, value in tags.list_fields():
        if name.upper() == "AIGC" or "AIGC" in value or "ContentProducer" in value:
            labels += AIGC_LABEL.findall(html.unescape(value))
    return min((label for label in labels if label in ("1", "2", "3")), default=None)
