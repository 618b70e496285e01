"""The kinds of evidence that a detector gathers, in the order in which they are shown."""

from collections.abc import Iterable

from gramufen.archive.database import Archive
from gramufen.encoders.pool import EncoderPool
from gramufen.evidence.fact_checks.finder import FactCheckFinder
from gramufen.evidence.finding import Finder
from gramufen.evidence.image_search.finder import SeenBeforeFinder
from gramufen.evidence.image_text import ImageTextFinder
from gramufen.evidence.provenance.finder import ProvenanceFinder


def create_finders(archives: Iterable[Archive], encoders: EncoderPool) -> list[Finder]:
    return [
        FactCheckFinder(archives, encoders),
        SeenBeforeFinder(archives, encoders),
        ProvenanceFinder(),
        ImageTextFinder(),
    ]
