"""Fits the check-worthiness model: `python -m train.release.check_worthiness --data DIR`."""

import argparse
import random
from pathlib import Path

from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from gramufen.archive.claims.sources import read_shipped_claims
from gramufen.batch.archiving import create_reference_encoders
from gramufen.batch.triage.check_worthiness import MODEL_PATH, CheckWorthinessModel
from gramufen.encoders.sentences import GRANITE
from gramufen.preprocessing.segments import normalize_text
from train.data.source import Source

CHECKED_CLAIM_COUNT = 1200
# Posts of both labels count as claims: a true report is as checkable as a rumor.
CLAIM_POST_COUNTS = {"twitter15-16": 300, "constraint": 300, "weibo-text": 300}
EVERYDAY_POST_COUNTS = {"everyday": 2400}
MAX_TEXT_LENGTH = 250


def fit_model(data_directory: Path | None) -> CheckWorthinessModel:
    checked_claims = [claim.text for claim in read_shipped_claims(data_directory)]
    positives = _sample_texts(checked_claims, CHECKED_CLAIM_COUNT)
    positives += _sample_corpora(CLAIM_POST_COUNTS, data_directory)
    negatives = _sample_corpora(EVERYDAY_POST_COUNTS, data_directory)
    encoder = create_reference_encoders().get_sentence_encoder(GRANITE)
    embeddings = encoder.embed_queries(positives + negatives).numpy()
    labels = [True] * len(positives) + [False] * len(negatives)
    # The embeddings vary little around their mean, so they are scaled to unit total variance.
    scale = StandardScaler().fit(embeddings).var_.sum() ** -0.5
    regression = LogisticRegression(class_weight="balanced", max_iter=1000)
    regression.fit(embeddings * scale, labels)
    weights = [round(float(weight * scale), 4) for weight in regression.coef_[0]]
    bias = round(float(regression.intercept_[0]), 4)
    return CheckWorthinessModel(encoder=GRANITE, weights=weights, bias=bias)


def _sample_corpora(counts: dict[str, int], data_directory: Path | None) -> list[str]:
    texts = []
    for name, count in counts.items():
        posts = Source(data_directory).read_records(name, with_images=False)
        texts += _sample_texts([post.text for post in posts], count)
    return texts


def _sample_texts(texts: list[str], count: int) -> list[str]:
    short_texts = [text for text in texts if 0 < len(text) <= MAX_TEXT_LENGTH]
    return list(map(normalize_text, random.Random(0).sample(short_texts, count)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a directory of corpora; default: download them")
    model = fit_model(parser.parse_args().data)
    MODEL_PATH.write_text(model.model_dump_json() + "\n", encoding="utf-8")
