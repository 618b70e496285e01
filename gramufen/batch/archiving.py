"""Adds a table of checked claims, images and videos to an archive."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gramufen.archive.claims.claim import Claim, parse_url
from gramufen.archive.claims.store import ClaimChanges, add_claims, describe_correction
from gramufen.archive.database import Archive
from gramufen.archive.entries import annotate_appearance
from gramufen.archive.images.appearance import Appearance, get_readable_rating
from gramufen.archive.images.fingerprint import fingerprint_file
from gramufen.archive.images.store import Saved, add_appearance
from gramufen.encoders.pool import EncoderPool
from gramufen.errors import InputError
from gramufen.inputs.ratings import get_rating_polarity
from gramufen.inputs.tables.cells import normalize_name
from gramufen.inputs.tables.image_names import ImageFinder
from gramufen.inputs.tables.options import Role
from gramufen.inputs.tables.sheet import Row
from gramufen.inputs.tables.table import Table
from gramufen.runtime.devices import choose_device
from gramufen.runtime.optimized import create_optimized_runner
from gramufen.runtime.reference import create_torch_runner

CLAIM_BATCH_SIZE = 256
NEW_APPEARANCE_MESSAGE = (
    "Added another appearance of {!r}, since the row differs from those known. To correct one, "
    "give only the image and the new value, or give its url."
)
# Ratings that mean exactly "fake" or "real", unlike "Pants on Fire" or "Mostly True".
BINARY_RATINGS = (
    "fake false fakenews rumor rumour hoax misinformation 假 虚假 谣言 假新闻 "
    "real true realnews genuine nonrumor nonrumour notfake 真 真实 非谣言 真新闻"
).split()
# Every entry stores these. The cell of any other role is kept as an extra field unless it is used.
COMMON_ROLES: tuple[Role, ...] = ("claim", "image", "video", "id", "date", "note", "reviewer")


@dataclass(frozen=True)
class RowOutcome:
    row: Row
    messages: Sequence[str] = ()  # About a row that was saved.
    error: InputError | None = None


def create_reference_encoders() -> EncoderPool:
    """In float32, so that what is stored does not depend on the processor."""
    return EncoderPool(create_torch_runner(choose_device()), image_cache_size=16)


def create_optimized_encoders() -> EncoderPool:
    """For claims in bulk, whose vectors are stored at two bits a dimension anyway."""
    return EncoderPool(create_optimized_runner(choose_device()))


class TableImporter:
    """Saves incrementally, so that a bad row or an interruption loses no other row."""

    def __init__(self, table: Table, find_image: ImageFinder, encoders: EncoderPool) -> None:
        if not (table.has_role("image") or table.has_role("video") or table.has_role("claim")):
            raise InputError(
                f"{table.path.name} needs an 'image' or a 'claim' column. If the claims are under "
                "another name, give it with --column claim=NAME."
            )
        self.table = table
        self.find_image = find_image
        self.encoders = encoders
        self.claim_changes = ClaimChanges()
        self._labels = table.map_labels(strict=False)
        self._binary_ratings = {*BINARY_RATINGS, *map(normalize_name, table.options.fake_labels)}
        self._pending_claims: list[Claim] = []
        self._appearance_numbers: set[int] = set()

    def import_rows(self, archive: Archive) -> Iterator[RowOutcome]:
        for row in self.table:
            try:
                outcome = RowOutcome(row, self._import_row(archive, row))
            except InputError as error:
                outcome = RowOutcome(row, error=error)
            yield outcome
            if len(self._pending_claims) == CLAIM_BATCH_SIZE:
                self._flush_claims(archive)
        if self._pending_claims:
            self._flush_claims(archive)

    def _flush_claims(self, archive: Archive) -> None:
        claims, self._pending_claims = self._pending_claims, []
        table_name = self.table.path.stem
        add_claims(
            archive, claims, self.encoders, table_name=table_name, changes=self.claim_changes
        )

    def _import_row(self, archive: Archive, row: Row) -> list[str]:
        """Queue the row's claim and save each of its files, even if another file fails."""
        if row.fault:
            raise InputError(row.fault)
        images, claim = self.table.get_images(row), self._read_claim(row)
        if claim:
            self._pending_claims.append(claim)
        elif not images.sources:
            raise InputError(images.note or "The row has neither an image nor a claim.")
        messages, errors = [images.note], []
        for index, source in enumerate(images.sources):
            try:
                messages += self._import_file(archive, row, source, index)
            except InputError as error:
                errors.append(str(error))
        if errors:
            raise InputError(" ".join(errors))
        return list(filter(None, messages))

    def _import_file(
        self, archive: Archive, row: Row, cell: str | bytes, index: int
    ) -> list[str | None]:
        source = self.find_image(cell) if isinstance(cell, str) else cell
        if entry_id := self._get_text(row, "id"):
            entry_id += f"-{index + 1}" if index else ""  # An id belongs to one file.
        elif isinstance(source, Path):
            entry_id = source.stem
        else:
            entry_id = hashlib.sha256(source).hexdigest()[:12]
        appearance = self._read_appearance(row, entry_id)
        fingerprint = fingerprint_file(source, self.encoders.get_image_encoder(archive.encoder))
        table_name = self.table.path.stem
        saved = add_appearance(
            archive, appearance, fingerprint, table_name, self._appearance_numbers
        )
        self._appearance_numbers.add(saved.number)
        note, reviewer = self._get_text(row, "note"), self._get_text(row, "reviewer")
        extra = self._read_extra(row, appearance)
        correction = annotate_appearance(archive, saved.number, note, reviewer, extra)
        return [_describe_change(saved), correction]

    def _read_claim(self, row: Row) -> Claim | None:
        if not (text := self._get_text(row, "claim")):
            return None
        claim = Claim(
            text,
            rating=get_readable_rating(*self._read_rating(row)),
            publisher=self._get_text(row, "publisher") or self._read_source(row),
            date=self.table.get_date(row),
            url=self._read_url(row),
            id=self._get_text(row, "id"),
            title=self._get_text(row, "title"),
            note=self._get_text(row, "note"),
            reviewer=self._get_text(row, "reviewer"),
        )
        return replace(claim, extra=self._read_extra(row, claim))

    def _read_appearance(self, row: Row, entry_id: str) -> Appearance:
        rating, label = self._read_rating(row)
        return Appearance(
            id=entry_id,
            label=label,
            event=self._get_text(row, "event"),
            date=self.table.get_date(row),
            source=self._read_source(row),
            url=self._read_url(row),
            rating=rating,
        )

    def _read_extra(self, row: Row, entry: Claim | Appearance) -> tuple[tuple[str, str], ...]:
        """Return the name and text of each cell that `entry` does not hold."""
        stored_values = set(vars(entry).values())
        roles: tuple[Role, ...] = (
            "rating",
            "label",
            "publisher",
            "source",
            "url",
            "title",
            "event",
        )
        used_roles = [
            role
            for role in roles
            if (text := self._get_text(row, role))
            and (text in stored_values or (entry.url and parse_url(text) == entry.url))
        ]
        return tuple(self.table.get_extra_cells(row, [*COMMON_ROLES, *used_roles]).items())

    def _read_rating(self, row: Row) -> tuple[str | None, str | None]:
        """Return the verbatim rating, and its label: the same text, or "fake" or "real"."""
        label = self.table.get_text(row, "label")
        rating = self._get_text(row, "rating") or label
        if meaning := self._labels.get(label):
            is_code = get_rating_polarity(label) != get_rating_polarity(meaning)
            if is_code or normalize_name(label) in self._binary_ratings:
                label = meaning
        return rating or None, label or rating or None

    def _read_source(self, row: Row) -> str | None:
        """A `url` cell that is no link, such as a shelf mark, is the last resort."""
        url = self._get_text(row, "url")
        name = self._get_text(row, "source") or self._get_text(row, "publisher")
        return name or (None if parse_url(url) else url)

    def _read_url(self, row: Row) -> str | None:
        """A `source` such as "Fact.org" is a name, so only one with a path or scheme is a link."""
        source = self.table.get_text(row, "source")
        source_url = parse_url(source) if "/" in source else None
        return parse_url(self._get_text(row, "url")) or source_url

    def _get_text(self, row: Row, role: Role) -> str | None:
        return self.table.get_text(row, role) or None


def _describe_change(saved: Saved) -> str | None:
    if saved.before is None:
        return NEW_APPEARANCE_MESSAGE.format(saved.after.id) if saved.others else None
    names = "rating", "date", "event", "source", "url"
    before = {name: getattr(saved.before, name) for name in names}
    return describe_correction(saved.after.id, before, vars(saved.after))
