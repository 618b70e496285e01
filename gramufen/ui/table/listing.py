"""A run's results as a filtered, sorted and grouped list."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from gramufen.batch.results import ADDED_COLUMNS, Priority, Result
from gramufen.inputs.tables.cells import to_writable_text
from gramufen.inputs.tables.labels import Truth
from gramufen.ui.table.form import get_label, has_unambiguous_column
from gramufen.ui.table.run import Run

OPPOSITE_LABELS = {"fake": "real", "real": "fake"}


@dataclass(frozen=True)
class Entry:
    """One row with its result."""

    number: int
    id: str
    text: str
    image_names: tuple[str, ...]
    label: str
    truth: Truth | None  # What `label` means.
    result: Result

    def get_score(self, name: str) -> float | None:
        """Return the probability `name`, or None if the model could not judge that input."""
        flags = {
            "p_fake": "has_lean",
            "p_fake_text": "has_text_lean",
            "p_fake_image": "has_image_lean",
        }
        return self.result[name] if self.result.get(flags[name]) else None

    def contains_words(self, words: list[str]) -> bool:
        cells = (self.result.get(name) for name in ADDED_COLUMNS)
        texts = [
            self.text,
            self.id,
            self.label,
            *self.image_names,
            *(c for c in cells if isinstance(c, str)),
        ]
        searched_text = " ".join(texts).casefold()
        return all(word in searched_text for word in words)


# Each has a title and a predicate.
FILTERS: dict[str, tuple[str, Callable[[Entry], Any]]] = {
    "all": ("All", lambda e: True),
    "new": ("New", lambda e: e.result.get("is_checked") is False),
    "checked": ("Already checked", lambda e: e.result.get("is_checked")),
    "objection": ("Evidence against", lambda e: e.result["priority"] == Priority.OBJECTION),
    "fake": ("Reads fake", lambda e: e.result["label_predicted"] == "fake"),
    "unsure": ("Unsure", lambda e: e.result["label_predicted"] == "unsure"),
    "real": ("Reads real", lambda e: e.result["label_predicted"] == "real"),
    "error": ("Not scored", lambda e: e.result["error"]),
    "mismatch": (
        "Unlike your label",
        lambda e: e.truth and e.result["label_predicted"] == OPPOSITE_LABELS[e.truth],
    ),
}
# Each has a title and a key. Ties go to the higher `p_fake`.
SORT_ORDERS: dict[str, tuple[str, Callable[[Entry], Any]]] = {
    "queue": (
        "Queue: new, then checked",
        lambda e: (e.result.get("is_checked"), e.result.get("queue_rank") or e.result["priority"]),
    ),
    "priority": ("Priority", lambda e: e.result["priority"]),
    "row": ("Row", lambda e: e.number),
    "id": ("Your id", lambda e: _compute_natural_key(e.id)),
    "label": ("Your label", lambda e: _compute_natural_key(e.label)),
    "p_fake": ("Fake score", lambda e: -(e.get_score("p_fake") or 0)),
    "p_fake_text": ("Text score", lambda e: -(e.get_score("p_fake_text") or 0)),
    "p_fake_image": ("Photo score", lambda e: -(e.get_score("p_fake_image") or 0)),
}


@dataclass(frozen=True)
class Listing:
    entries: list[Entry]  # One for each group, if they are grouped.
    filter_counts: dict[str, int]  # Of the posts that match the search.
    scored_count: int
    is_grouped: bool


def create_entries(run: Run, meanings: Mapping[str, Truth]) -> list[Entry]:
    table = run.table
    has_ids, has_labels = (has_unambiguous_column(table, role) for role in ("id", "label"))
    entries = []
    for result in run.list_results():
        number = result["row_number"]
        row, post = run.rows[number], run.posts[number]
        # A row that failed, such as for a missing photo, has no text in its post.
        text = post.text or to_writable_text(table.get_text(row, "text"))
        row_id = to_writable_text(table.get_text(row, "id")) if has_ids else ""
        label = get_label(table, row) if has_labels else ""
        truth = meanings.get(label)
        entries.append(Entry(number, row_id, text, post.image_names, label, truth, result))
    return entries


def build_listing(
    entries: list[Entry], filter_name: str, query: str | None, sort_name: str, should_group: bool
) -> Listing:
    words = (query or "").casefold().split()
    found = [entry for entry in entries if not words or entry.contains_words(words)]
    counts = {name: sum(map(bool, map(keep, found))) for name, (_, keep) in FILTERS.items()}
    listed = list(filter(FILTERS[filter_name][1], found))
    is_grouped = should_group and any(entry.result.get("cluster_id") for entry in listed)
    if is_grouped:  # The representative stands for its group, or else the first listed member.
        candidates = sorted(listed, key=lambda e: (e.result["is_representative"], -e.number))
        listed = list({entry.result["cluster_id"]: entry for entry in candidates}.values())
    key = SORT_ORDERS[sort_name][1]
    listed.sort(key=lambda entry: (key(entry), -(entry.get_score("p_fake") or 0), entry.number))
    return Listing(listed, counts, len(entries), is_grouped)


def list_group(entries: list[Entry], row_number: int) -> list[Entry]:
    """Return the entry of `row_number`, and then the others of its cluster."""
    selected = next(entry for entry in entries if entry.number == row_number)
    cluster_id = selected.result.get("cluster_id")
    members = (e for e in entries if cluster_id and e.result["cluster_id"] == cluster_id)
    return [selected, *(entry for entry in members if entry is not selected)]


def _compute_natural_key(text: str) -> tuple[bool, str]:
    """Sort "A-9" before "A-10", and empty cells last."""
    return not text, re.sub(r"\d+", lambda digits: digits[0].zfill(24), text.casefold())
