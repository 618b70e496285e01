"""One post's results, in the stages in which the page shows them."""

from collections.abc import Iterator
from dataclasses import dataclass

from gramufen.detector import Detector
from gramufen.explanation.effects import Explanation
from gramufen.inputs.decoded_image import DecodedImage
from gramufen.inputs.media_files import MediaInput
from gramufen.preprocessing.post import Post
from gramufen.verdict import Verdict
from gramufen.workload import estimate_input_seconds


@dataclass(frozen=True)
class Check:
    detector: Detector
    post: Post
    verdict: Verdict
    explanation: Explanation | None  # None in the first stage.

    @property
    def explained_image(self) -> DecodedImage | None:
        """The cropped image that the explanation's maps and `box` refer to."""
        if self.explanation is None:
            return None
        key = self.explanation.media_index, self.explanation.timestamp
        images = {(media.index, media.timestamp): media.cropped_image for media in self.post.media}
        return images.get(key)  # type: ignore[arg-type]


def check_in_stages(
    detector: Detector, text: str | None, image: MediaInput | None
) -> Iterator[Check]:
    """Yield the final verdict as soon as it is known, and then again with its explanation."""
    with detector.scheduler.run_job(estimate_input_seconds(text, image)):
        post = detector.preprocess(text, image)
        (verdict,) = detector.predict_batch([post])
    yield Check(detector, post, verdict, explanation=None)
    yield Check(detector, post, verdict, detector.explain_post(post))
