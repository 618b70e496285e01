"""A model's architecture. The bounds limit what an untrusted checkpoint can allocate."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Size = Annotated[int, Field(ge=1, le=4096)]
Rate = Annotated[float, Field(ge=0, lt=1)]


class Settings(BaseModel):
    """A frozen record that rejects unknown fields and values out of range."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Backbone(Settings):
    """A pretrained encoder: a Hub id at a revision, or a directory."""

    id: str
    revision: str = "main"
    layers: Annotated[int, Field(ge=1)] | None = None  # Text only: read this layer, drop the rest.


class Prior(Settings):
    """Descriptions of images, which an aligned backbone turns into a zero-shot classifier."""

    real: Annotated[tuple[str, ...], Field(min_length=1)]
    fake: Annotated[tuple[str, ...], Field(min_length=1)]
    logit_scale: Annotated[float, Field(gt=0, le=1000)]
    caption_weight: Annotated[float, Field(ge=0, le=10)]  # The text's weight in a pair.

    @property
    def prompts(self) -> tuple[str, ...]:
        return self.real + self.fake


class Config(Settings):
    """The architecture. Defaults are Table 5's; training fills in the sizes a backbone fixes."""

    text_backbone: Backbone | None = None  # None: an embedding table over a vocabulary.
    signs: bool = True  # False strips signs, as in "99%", and all but basic punctuation from words.
    vocabulary_size: Annotated[int, Field(ge=0, le=5_000_000)] = 0
    word_size: Size = 300
    word_dropout: Rate = 0.0
    lstm_size: Size = 256
    lstm_layers: Annotated[int, Field(ge=1, le=8)] = 3
    lstm_dropout: Rate = 0.3
    bidirectional: bool = False
    window: Annotated[int, Field(ge=1, le=16)] = 4
    graph_size: Annotated[int, Field(ge=1, le=1024)] = 512
    graph_layers: Annotated[int, Field(ge=0, le=8)] = 3
    normalize: bool = True
    text_dropout: Rate = 0.5
    skip_connection: bool = False  # Concatenate the mean word vector to the pooled graph.
    denial: bool = False  # Whether a linear probe scales down the score of a denial.

    image_backbone: Backbone | None = None  # None: a text-only model.
    image_size: Size = 2048
    prior: Prior | None = None

    projection_size: Size = 64
    classifier_size: Size = 128
    fusion_dropout: Rate = 0.3
    centroids: Size = 64
