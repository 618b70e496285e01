"""The interface of evidence: a finder takes preprocessed posts and returns findings."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol

from gramufen.preprocessing.post import Post

# In order of precedence. A debunk outranks its image's history, because it shows what it refutes.
Assessment = Literal[
    "false claim",
    "altered image",
    "true claim",
    "debunk",
    "false image",
    "declared AI image",
    "broken credentials",
    "related evidence",
    "no evidence",
]
# The assessments that count against a post, each with its value of `unsure_because`.
OBJECTIONS: dict[Assessment, str] = {
    "false claim": "checked as false",
    "altered image": "altered image",
    "false image": "seen before as false",
    "declared AI image": "declared AI image",
    "broken credentials": "broken credentials",
}


@dataclass(frozen=True, kw_only=True)
class Finding(ABC):
    """Plain values that every interface can show without knowing the subclass."""

    kind: ClassVar[str]  # Its column in a scored table.
    title: ClassVar[str]  # Its heading on the page.

    media_index: int | None = None  # Of the image or video that it concerns; None for the text.
    timestamp: float | None = None  # In seconds, within a video.

    @property
    @abstractmethod
    def summary(self) -> str:
        """One line in plain words, without the link. Empty if there is nothing to report."""

    @property
    def link(self) -> str | None:
        """An http or https URL."""
        return None

    @property
    def assessment(self) -> Assessment:
        """The conclusion that this finding supports by itself."""
        return "no evidence"

    @property
    def is_search_gap(self) -> bool:
        """Whether it reports a part of the post, or an archive, that was not searched."""
        return False

    @property
    def objection(self) -> str | None:
        """Why the post must not be labelled "real"."""
        return OBJECTIONS.get(self.assessment)

    @property
    def contradicted_labels(self) -> dict[str, str]:
        """The labels that the post must not get, each with its value of `unsure_because`."""
        return {"real": self.objection} if self.objection else {}


@dataclass(frozen=True)
class NotSearched(Finding):
    """An archive or encoder failed. The prediction and the other evidence are unaffected."""

    kind = "not_searched"
    title = "Not searched"

    message: str

    @property
    def summary(self) -> str:
        return self.message

    @property
    def is_search_gap(self) -> bool:
        return True


class Finder(Protocol):
    def find(self, posts: Sequence[Post]) -> Sequence[Sequence[Finding]]:
        """Each post's findings, best first."""
