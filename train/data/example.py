"""One labelled post, as every reader produces it."""

from dataclasses import dataclass, field
from pathlib import Path

from gramufen.preprocessing.tokens import TokenizedText

UNKNOWN_LABEL = "label not fake or real"
# The corpora that train/data/synthetic.py generates, and the model-written ones in train/corpora.
SYNTHETIC_DENIALS, SYNTHETIC_PAIRS = "synthetic-denials", "synthetic-pairs"
MODEL_WRITTEN_CORPORA = (
    "synthetic-posts",
    "synthetic-subjects",
    "synthetic-debunks",
    "synthetic-captions",
)


@dataclass(frozen=True)
class Example:
    """The model reads `tokens` and the pixels of `image`, and no other field."""

    id: str
    text: str
    label: str  # "fake" or "real". If `fault` is UNKNOWN_LABEL, the label as it was written.
    split: str  # "train", "validation" or "test"
    image: Path | None = None
    event: str | None = None
    date: str | None = None
    fold: int | None = None  # Counted from 1.
    rating: str = ""  # The corpus's term for the label, such as "miscaptioned".
    language: str = ""
    fault: str | None = None  # The reason why the post is dropped.
    corpus: str = ""
    tokens: TokenizedText = field(default_factory=TokenizedText)
    image_key: str | None = None  # A digest of the file, so copies under two names are one image.
    image_hash: bytes | None = None  # Perceptual: most resized and recompressed copies share it.

    @property
    def fake(self) -> bool:
        return self.label == "fake"

    @property
    def running_text(self) -> str:
        """`tokens` as one string."""
        return "".join(self.tokens.pieces)

    @property
    def is_synthetic(self) -> bool:
        return self.corpus in (*MODEL_WRITTEN_CORPORA, SYNTHETIC_DENIALS, SYNTHETIC_PAIRS)

    @property
    def group(self) -> str:
        """The unit of observation: the post's image if it has a natural one, else its text."""
        if self.image_key and self.corpus != SYNTHETIC_PAIRS:
            return self.image_key
        return " ".join(self.tokens.words)
