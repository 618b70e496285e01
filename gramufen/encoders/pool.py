"""Each backbone is loaded once, and shared by the model and the evidence."""

from threading import Lock

from gramufen.encoders.cross_encoder import CrossEncoder
from gramufen.encoders.images import ImageEncoder
from gramufen.encoders.sentences import SentenceEncoder, SentenceEncoderSpec
from gramufen.encoders.words import WordEncoder, create_text_backbone
from gramufen.model.config import Backbone
from gramufen.runtime.reference import Runner


class EncoderPool:
    def __init__(self, runner: Runner, image_cache_size: int = 4096) -> None:
        self._runner = runner
        self._image_cache_size = image_cache_size
        self._words: dict[Backbone, WordEncoder] = {}
        self._images: dict[Backbone, ImageEncoder] = {}
        self._cross_encoders: dict[Backbone, CrossEncoder] = {}
        self._lock = Lock()

    def get_word_encoder(self, spec: Backbone) -> WordEncoder:
        with self._lock:
            if spec not in self._words:
                self._words[spec] = self._find_equal_encoder(spec) or WordEncoder(
                    spec, self._runner
                )
            return self._words[spec]

    def get_sentence_encoder(self, spec: SentenceEncoderSpec) -> SentenceEncoder:
        return SentenceEncoder(spec, self.get_word_encoder(spec.backbone))

    def get_cross_encoder(self, spec: Backbone) -> CrossEncoder:
        with self._lock:
            if spec not in self._cross_encoders:
                self._cross_encoders[spec] = CrossEncoder(spec, self._runner)
            return self._cross_encoders[spec]

    def get_image_encoder(self, spec: Backbone) -> ImageEncoder:
        with self._lock:
            if spec not in self._images:
                self._images[spec] = ImageEncoder(spec, self._runner, self._image_cache_size)
            return self._images[spec]

    def _find_equal_encoder(self, spec: Backbone) -> WordEncoder | None:
        """One network has many names: all its layers or their number, a branch or its commit."""
        pretrained = create_text_backbone(spec).pretrained
        same = (known for known in self._words.values() if known.network.pretrained == pretrained)
        return next(same, None)
