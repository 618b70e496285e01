"""Baselines for a run, scored on its held-out posts: its start, TF-IDF and a linear probe."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from gramufen.metrics import compare_paired
from train.data.example import Example
from train.data.splits import Split
from train.fit.learner import Learner
from train.fit.weights import compute_post_weights
from train.recipe import Recipe
from train.report.evaluation import (
    Metrics,
    ScoredExample,
    load_reference_detector,
    predict_examples,
)

Scores = dict[Example, float]  # Each post's probability of being fake.
TF_IDF = "TF-IDF"
LINEAR_PROBE_PENALTY = 3333  # L2, on standardized features: the best of three on left-out corpora.


def score_baselines(
    splits: Sequence[Split], start: str | None, device: torch.device
) -> dict[str, Scores]:
    """By baseline, its scores for the held-out posts of `splits`."""
    baselines: dict[str, Scores] = {}
    if start:
        detector = load_reference_detector(start, device)
        posts = list(dict.fromkeys(chain.from_iterable(split.held_out for split in splits)))
        scored = predict_examples(detector, posts)
        baselines[f"its start ({detector.name})"] = {
            post: prediction.p_fake for post, prediction in scored
        }
    baselines[TF_IDF] = {}
    for split in splits:
        baselines[TF_IDF] |= _score_tf_idf(split)
    return baselines


def score_linear_probe(splits: Sequence[Split], learner: Learner, recipe: Recipe) -> Scores:
    """Logistic regression on each post's mean word vector, with the run's posts and weights."""
    posts = list(dict.fromkeys(chain.from_iterable(s.train + s.held_out for s in splits)))
    features = dict(zip(posts, learner.compute_mean_embeddings(posts).numpy(), strict=True))
    scores: Scores = {}
    for split in splits:
        weights = compute_post_weights(split.train, recipe.weighting, recipe.corpus_weights)
        x, y = [features[post] for post in split.train], [post.fake for post in split.train]
        model = LogisticRegression(alpha=LINEAR_PROBE_PENALTY, max_iter=1000).fit(
            x, y, weights.numpy()
        )
        p_fake = model.predict_proba([features[post] for post in split.held_out])[:, 1]
        scores.update(zip(split.held_out, p_fake.tolist(), strict=True))
    return scores


def compare_scores(scored_examples: Sequence[ScoredExample], baseline: Scores) -> Metrics:
    """Paired metrics on the posts that both models scored."""
    shared = [scored for scored in scored_examples if scored.post in baseline]
    return compare_paired(
        fake=[scored.post.fake for scored in shared],
        ours=[scored.prediction.p_fake for scored in shared],
        theirs=[baseline[scored.post] for scored in shared],
        groups=[scored.post.group for scored in shared],
    )


def _score_tf_idf(split: Split) -> Scores:
    """Logistic regression on the character n-grams of the text that the model reads."""
    if not split.held_out:
        return {}
    model = make_pipeline(
        TfidfVectorizer(analyzer="char", ngram_range=(1, 4), sublinear_tf=True, dtype=np.float32),
        LogisticRegression(alpha=0.1, class_weight="balanced", solver="liblinear", random_state=0),
    )
    model.fit([post.running_text for post in split.train], [post.fake for post in split.train])
    p_fake = model.predict_proba([post.running_text for post in split.held_out])[:, 1]
    return dict(zip(split.held_out, p_fake.tolist(), strict=True))
