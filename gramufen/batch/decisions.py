"""Records a reviewer's decision on a post or a group of posts in the desk's archive."""

from collections.abc import Sequence
from datetime import date

from gramufen.archive.claims.claim import Claim, parse_url
from gramufen.archive.claims.store import add_claims, select_reviews
from gramufen.archive.database import Archive
from gramufen.archive.decisions import RATING_PREFIX, Decision, delete_ratings, save_decisions
from gramufen.archive.entries import annotate_appearance
from gramufen.archive.images.appearance import Appearance
from gramufen.archive.images.fingerprint import ImageFingerprint, fingerprint_file
from gramufen.archive.images.store import add_appearance, remove_appearances
from gramufen.batch.triage.features import MIN_CAPTION_CHECK_WORTHINESS, encode_texts
from gramufen.encoders.pool import EncoderPool
from gramufen.errors import InputError
from gramufen.evidence.decisions import Subjects, get_finding_keys
from gramufen.evidence.fact_checks.check import FactCheck
from gramufen.evidence.finding import Finding
from gramufen.inputs.images import ImageSource
from gramufen.inputs.media_files import open_media_file
from gramufen.preprocessing.segments import has_words, normalize_text
from gramufen.preprocessing.tokens import check_text_length

TABLE_NAME = "review"  # Shown as the source of an image that has no link.


def get_finding_key(finding: Finding) -> str:
    """Return a stable id of a fact check or image match among a post's findings."""
    return f"{finding.media_index}:{':'.join(get_finding_keys(finding))}"


def record_match_decision(
    archive: Archive,
    text: str | None,
    media_sources: Sequence[ImageSource],
    finding: Finding,
    is_confirmed: bool,
    reviewer: str | None = None,
    note: str | None = None,
) -> None:
    """Confirm or reject `finding`, a fact check or image match of the post's verdict."""
    if not (keys := get_finding_keys(finding)):
        raise InputError("Only a fact check or an image match can be confirmed or rejected.")
    if finding.media_index is not None and finding.media_index >= len(media_sources):
        raise InputError(f"The post has no file at media_index {finding.media_index}.")
    subjects = _compute_subjects(text, media_sources)
    subject = subjects.get_subject(finding)
    details = _clean_field(reviewer), _clean_field(note), date.today().isoformat()
    with archive.connect(write=True) as db:
        save_decisions(db, [Decision(subject, key, is_confirmed, *details) for key in keys])
        if isinstance(finding, FactCheck) and not is_confirmed:  # It may be the desk's rating.
            for review in select_reviews(db, "id = ? AND claim = ?", [finding.id, finding.claim]):
                delete_ratings(db, review.number, [subjects.post, subjects.text])


def record_rating(
    archive: Archive,
    encoders: EncoderPool,
    posts: Sequence[tuple[str | None, Sequence[ImageSource]]],
    rating: str,
    *,
    claim: str | None = None,
    url: str | None = None,
    note: str | None = None,
    reviewer: str | None = None,
) -> None:
    """Rate `posts`, each a text and its media sources, with the representative first.

    `claim` defaults to the first post's text. It and each distinct file become the desk's own
    entries, so that similar posts find the rating too.
    """
    note, reviewer, today = _clean_field(note), _clean_field(reviewer), date.today().isoformat()
    if not (rating := _clean_field(rating) or ""):
        raise InputError("Give a rating, such as False or True.")
    if (url := _clean_field(url)) and not (url := parse_url(url)):
        raise InputError("The link must be an http or https URL.")
    # Everything that can be refused is computed before the first write.
    subjects = [_compute_subjects(*post) for post in posts]
    sources = {
        subject: source
        for post_subjects, (_, media_sources) in zip(subjects, posts, strict=True)
        for subject, source in zip(post_subjects.files, media_sources, strict=True)
    }
    fingerprints = [
        fingerprint_file(source, encoders.get_image_encoder(archive.encoder))
        for source in sources.values()
    ]
    claim = _clean_field(claim) or _select_claim_text(posts, encoders)
    if not claim and not fingerprints:
        raise InputError("The post has neither a claim nor an image to rate.")

    if claim:
        rated_claim = Claim(claim, rating, date=today, url=url, note=note, reviewer=reviewer)
        (number,) = add_claims(
            archive, [rated_claim], encoders, table_name=TABLE_NAME
        ).saved_numbers
        values = f"{RATING_PREFIX}{number}", True, reviewer, note, today
        with archive.connect(write=True) as db:
            save_decisions(db, [Decision(subject.post, *values) for subject in subjects])
    for fingerprint in fingerprints:
        number = _rate_image(archive, fingerprint, rating, today, url)
        annotate_appearance(archive, number, note, reviewer)


def _rate_image(
    archive: Archive, fingerprint: ImageFingerprint, rating: str, today: str, url: str | None
) -> int:
    """Replace the image's earlier reviewed appearance, and return the new one's number."""
    entry_id = f"{TABLE_NAME}-{fingerprint.digest[:12]}"
    with archive.connect(write=True) as db:
        remove_appearances(db, entry_id)
    appearance = Appearance(entry_id, rating, date=today, url=url, rating=rating)
    return add_appearance(archive, appearance, fingerprint, TABLE_NAME).number


def _select_claim_text(
    posts: Sequence[tuple[str | None, Sequence[ImageSource]]], encoders: EncoderPool
) -> str | None:
    """Return the first text, skipping a caption such as "Is this true?", which claims nothing."""
    for text, media_sources in posts:
        if has_words(wording := normalize_text(text or "")) and (
            not media_sources
            or encode_texts([wording], encoders)[wording].check_worthiness
            >= MIN_CAPTION_CHECK_WORTHINESS
        ):
            return _clean_field(text)
    return None


def _compute_subjects(text: str | None, media_sources: Sequence[ImageSource]) -> Subjects:
    check_text_length(text or "")
    return Subjects.from_post(text or "", map(open_media_file, media_sources))


def _clean_field(text: str | None) -> str | None:
    check_text_length(text or "")
    return (text or "").encode(errors="ignore").decode().strip() or None
