"""Measures the faithfulness of explanations, and writes the tables of docs/explanations.md.

python -m benchmarks.explanations --data DIR [SECTION ...]
"""

import argparse
import random
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from statistics import mean, median, stdev

import numpy as np

from benchmarks.markdown import write_table
from benchmarks.samples import ROOT, Pair, sample_image_posts, sample_text_posts
from gramufen import Detector
from gramufen.classifier.calibration import to_probability
from gramufen.classifier.signals import EncodedPost
from gramufen.explanation.regions import COVERED_FRACTION
from gramufen.preprocessing.post import Post
from train.data.source import Source

DOC_PATH = ROOT / "docs/explanations.md"
MIN_WORD_COUNT = 5
LONG_POST_TWEET_COUNT = 150
COARSE_SIDE = 4  # Of the baseline map, which takes one pass per region.


def measure_words(
    detector: Detector, posts: Iterator[Post], texts: Iterator[Pair], scale: float
) -> None:
    candidates = (post for post in posts if len(post.tokens) >= MIN_WORD_COUNT)
    image_posts = list(islice(candidates, round(30 * scale)))
    long_texts = [
        " ".join(text for text, _ in islice(texts, LONG_POST_TWEET_COUNT))
        for _ in range(max(1, round(4 * scale)))
    ]
    samples = {
        "With a photo": image_posts,
        f"{LONG_POST_TWEET_COUNT} tweets joined": [
            detector.preprocess(t, None) for t in long_texts
        ],
    }
    rows = []
    for name, sample in samples.items():
        correlations = [_correlate_with_deletions(detector, post) for post in sample]
        statistics = median(correlations), mean(correlations), min(correlations)
        rows.append([name, len(sample), *(f"{value:.2f}" for value in statistics)])
    write_table(DOC_PATH, "words", ["Post", "Posts", "Median", "Mean", "Minimum"], rows)


def measure_maps(detector: Detector, posts: Iterator[Post], scale: float) -> None:
    rng, sample = random.Random(0), list(islice(posts, max(2, round(20 * scale))))
    results = [_run_deletion_tests(detector, post, rng) for post in sample]
    rows = [
        [method, len(sample), _format_points([result[method] for result in results])]
        for method in results[0]
    ]
    write_table(DOC_PATH, "maps", ["Map", "Photos", "Spread"], rows)


def _correlate_with_deletions(detector: Detector, post: Post) -> float:
    """Correlate the phrases' effects with the decrease of `p_fake` when each is deleted."""
    phrases = detector.explain_post(post).phrases
    remainders = [post.tokens.without(range(phrase.start, phrase.stop)) for phrase in phrases]
    predictions = detector.scorer.predict([Post("", tokens, post.media) for tokens in remainders])
    scores = [prediction.p_fake for prediction in predictions]
    return -np.corrcoef([phrase.effect for phrase in phrases], scores)[0, 1]


def _run_deletion_tests(detector: Detector, post: Post, rng: random.Random) -> dict[str, float]:
    """Return the spread of the image's score for each kind of map."""
    encoder, image = detector.scorer.images, post.scored_image
    assert encoder and image

    def score_coverings(groups: Sequence[Sequence[int]], side: int) -> list[float]:
        features = encoder.cover_cells(image, groups, side).unbind()
        (rows,) = detector.scorer.compute_pair_signals([EncodedPost()], [features])
        return [to_probability(detector.calibration.compute_log_odds(row).combined) for row in rows]

    image_post = Post("", post.tokens.without(range(len(post.tokens))), post.media)
    fine = np.ravel(detector.explain_post(image_post).photo_effects).tolist()
    coarse = [-p for p in score_coverings([[cell] for cell in range(COARSE_SIDE**2)], COARSE_SIDE)]
    maps = {
        "14 by 14, from one pass": fine,
        "The same, shuffled": rng.sample(fine, len(fine)),
        "4 by 4, from 16 coverings": coarse,
    }
    spreads = {}
    for method, effects in maps.items():
        order, count = np.argsort(effects).tolist(), round(COVERED_FRACTION * len(effects))
        scores = score_coverings([order[:count], order[-count:]], round(len(effects) ** 0.5))
        spreads[method] = scores[0] - scores[1]
    return spreads


def _format_points(values: Sequence[float]) -> str:
    return f"{100 * mean(values):.1f} ± {100 * stdev(values) / len(values) ** 0.5:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", default=["words", "maps"], help="of words, maps; default: both")
    add("--data", type=Path, required=True, help="the directory of corpora")
    add("--scale", type=float, default=1, help="the factor on each number of posts")
    add("--seed", type=int, default=7)
    args = parser.parse_args()
    source, detector = Source(args.data), Detector.load(archive=False)
    all_posts = (detector.preprocess(*pair) for pair in sample_image_posts(source, args.seed))
    posts = (post for post in all_posts if post.scored_image)
    if "words" in args.sections:
        measure_words(detector, posts, sample_text_posts(source, args.seed), args.scale)
    if "maps" in args.sections:
        measure_maps(detector, posts, args.scale)


if __name__ == "__main__":
    main()
