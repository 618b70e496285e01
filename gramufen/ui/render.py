"""A check as HTML, for the page and for the report. Every value goes through Jinja's escaping."""

import base64
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from gramufen import __version__, messages
from gramufen.archive.claims.coverage import compute_coverage
from gramufen.batch.decisions import get_finding_key
from gramufen.evidence.finding import OBJECTIONS, Finding
from gramufen.evidence.image_search.match import find_earliest_date
from gramufen.explanation.effects import Explanation, Phrase
from gramufen.inputs.images import load_image
from gramufen.preprocessing.media import Media
from gramufen.preprocessing.post import UNREAD_TEXT_NOTE, Post
from gramufen.ui import external_links
from gramufen.ui.check import Check
from gramufen.ui.images import encode_heatmap, encode_preview
from gramufen.ui.word_graph import draw_responsive_graphs
from gramufen.verdict import Verdict

TEMPLATE_DIRECTORY = Path(__file__).parent / "templates"
STATIC_DIRECTORY = Path(__file__).parent / "static"
THUMBNAIL_WIDTH, HEATMAP_WIDTH = 320, 560
FULL_IMAGE_WIDTH = 1200  # In the report, and for copying what a browser cannot decode.
TOP_PHRASE_COUNT = 5
MIN_LISTED_EFFECT = 0.001
# The shipped checkpoints that reproduce the paper, with the posts that each was trained on.
PAPER_MODELS = {"twitter": "old tweets", "weibo": "old Weibo posts"}


class MediaView(NamedTuple):
    """One image or keyframe, with the findings on it."""

    media: Media
    findings: list[Finding]
    thumbnail_uri: str
    full_image_uri: str | None  # None until the explanation, so as not to delay the verdict.
    upload_url: str | None


def format_timestamp(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(int(seconds), 60))


def name_media(item: Finding | Media | Explanation, post: Post) -> str:
    """Such as "Image 2" or "Video at 0:12". Empty for the text, and for a post's only image."""
    index = item.index if isinstance(item, Media) else item.media_index
    if index is None:
        return ""
    is_video = post.files[index].is_video
    name = "Video" if is_video else "Image"
    if len(post.files) > 1:
        name += f" {index + 1}"
    elif not is_video:
        return ""
    return name if item.timestamp is None else f"{name} at {format_timestamp(item.timestamp)}"


JINJA = Environment(
    loader=FileSystemLoader([TEMPLATE_DIRECTORY, STATIC_DIRECTORY]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
JINJA.filters.update(
    percent=lambda p: f"{messages.to_percent(p)}%",
    points=lambda effect, digits=1: f"{100 * effect:+.{digits}f}".replace("-", "−"),
    side=lambda effect: {1: "toward-fake", 0: "", -1: "toward-real"}[np.sign(effect)],
    count_of=lambda count, noun: f"{count:,} {noun}{'' if count == 1 else 's'}",
    short_url=external_links.shorten_url,
    timestamp=format_timestamp,
    media_name=name_media,
    finding_key=get_finding_key,
)
JINJA.globals.update(
    OBJECTIONS=OBJECTIONS,
    PAPER_MODELS=PAPER_MODELS,
    find_earliest_date=find_earliest_date,
    messages=messages,
    external_links=external_links,
)


def render_fragment(template_name: str, /, **values: Any) -> str:
    """Render for `gr.HTML`, with the metacharacters of its template engines as entities."""
    html = JINJA.get_template(template_name).render(values).encode(errors="replace").decode()
    for character in "${}`\\":
        html = html.replace(character, f"&#{ord(character)};")
    return html


def render_result(
    check: Check, sources: Sequence[Path | bytes] = (), can_review: bool = False
) -> str:
    """Render `check`, whose files are `sources`. `can_review` adds buttons to each match.

    An explained check carries its report as a data URI, so the server stores none.
    """
    context = _build_context(check, sources)
    report_uri = _encode_report(context) if check.explanation else None
    return render_fragment(
        "result.html", **context, report_uri=report_uri, is_report=False, can_review=can_review
    )


def _build_context(check: Check, sources: Sequence[Path | bytes]) -> dict[str, Any]:
    verdict, explanation = check.verdict, check.explanation
    if explanation and explanation.uncalibrated:  # It explains the scores that are shown.
        explanation = explanation.uncalibrated

    phrases = explanation.phrases if explanation and verdict.has_lean else []
    findings = [finding for finding in verdict.findings if finding.summary]
    coverage = compute_coverage(check.detector.archives)
    return {
        "check": check,
        "post": check.post,
        "verdict": verdict,
        "warnings": _select_warnings(verdict),
        "other_findings": [f for f in findings if f is not verdict.decisive_finding],
        "absences": _list_absences(check, has_fact_checks=coverage is not None),
        "coverage": coverage,
        # The assessment reports unread text.
        "notes": [note for note in verdict.notes if note != UNREAD_TEXT_NOTE],
        "media_views": [_build_media_view(media, check, sources) for media in check.post.media],
        "explanation": explanation,
        "drawings": draw_responsive_graphs(verdict.graph, phrases) if verdict.graph.words else {},
        "top_phrases": _select_top_phrases(phrases),
        "heatmap_uris": _encode_heatmap_layers(check, explanation),
    }


def _encode_heatmap_layers(check: Check, explanation: Explanation | None) -> list[str]:
    """Return the image and its overlay, or nothing unless the map is faithful."""
    image = check.explained_image
    if not (image and explanation and explanation.is_map_faithful and check.verdict.has_lean):
        return []
    return [encode_preview(image.image, HEATMAP_WIDTH), encode_heatmap(explanation.region_effects)]


def _select_warnings(verdict: Verdict) -> list[Finding]:
    """One finding for each objection other than the assessment's."""
    by_assessment = {
        f.assessment: f for f in reversed(verdict.findings) if f.assessment in OBJECTIONS
    }
    by_assessment.pop(verdict.assessment, None)
    return list(reversed(by_assessment.values()))


def _list_absences(check: Check, has_fact_checks: bool) -> list[str]:
    """Describe each kind of evidence that was searched for in full, and not found."""
    verdict, has_media = check.verdict, bool(check.post.media)
    absences = {}
    if verdict.is_search_complete:
        if has_fact_checks and (verdict.graph.words or verdict.image_text):
            absences["fact_check"] = "no fact check"
        if has_media and any(check.detector.archives):
            absences["seen_before"] = "no earlier use"
    if has_media:
        absences["provenance"] = "no AI label or Content Credentials"
    found_kinds = {finding.kind for finding in verdict.findings if finding.summary}
    return [text for kind, text in absences.items() if kind not in found_kinds]


def _build_media_view(media: Media, check: Check, sources: Sequence[Path | bytes]) -> MediaView:
    findings = [
        finding
        for finding in check.verdict.findings
        if (finding.media_index, finding.timestamp) == (media.index, media.timestamp)
        and finding.summary
    ]
    image = media.original_image
    full_image_uri = upload_url = None
    if check.explanation:
        full_image_uri = encode_preview(
            load_image(image.source, FULL_IMAGE_WIDTH), FULL_IMAGE_WIDTH
        )
    if sources and media.timestamp is None and isinstance(path := sources[media.index], Path):
        upload_url = f"gradio_api/file={quote(str(path))}"
    thumbnail_uri = encode_preview(image.image, THUMBNAIL_WIDTH)
    return MediaView(media, findings, thumbnail_uri, full_image_uri, upload_url)


def _select_top_phrases(phrases: list[Phrase]) -> list[Phrase]:
    ranked = sorted(phrases, key=lambda phrase: -abs(phrase.effect))
    return [
        phrase for phrase in ranked[:TOP_PHRASE_COUNT] if abs(phrase.effect) >= MIN_LISTED_EFFECT
    ]


def _encode_report(context: dict[str, Any]) -> str:
    """Encode a self-contained HTML file as a data URI."""
    now = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
    html = JINJA.get_template("report.html").render(
        context, now=now, version=__version__, is_report=True, can_review=False
    )
    return "data:text/html;base64," + base64.b64encode(html.encode(errors="replace")).decode()
