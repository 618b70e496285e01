"""Measures grouping and ranking, and writes the tables of docs/queue.md.

python -m benchmarks.triage tune | test | images --data DIR | scale
"""

import argparse
import csv
import io
import random
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike
from PIL import Image
from sklearn.metrics import roc_auc_score
from sklearn.metrics.cluster import pair_confusion_matrix

from benchmarks.markdown import format_table, write_table
from gramufen.batch.triage.features import FEATURE_SCHEMA, extract_features
from gramufen.batch.triage.image_hash import RESIZED_SIDE, compute_image_hash
from gramufen.batch.triage.neighbors import normalize_rows
from gramufen.batch.triage.queue import triage_posts
from gramufen.inputs.images import load_image

DOC_PATH = Path(__file__).parents[1] / "docs/queue.md"
QUEUE_DIRECTORY = Path(__file__).with_name("queues")
TOP_COUNT = 20
RESULT_SCHEMA = pa.schema(
    [*FEATURE_SCHEMA, ("assessment", pa.string()), ("checked_claim", pa.string())]
)


class Queue:
    """A shuffled queue, scored without archives. The groups "claim" and "other" are singletons."""

    def __init__(self, name: str) -> None:
        from gramufen import Detector

        with (QUEUE_DIRECTORY / f"{name}.tsv").open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
        random.Random(0).shuffle(rows)
        self.texts = [row["text"] for row in rows]
        self.is_claim = np.array([row["group"] != "other" for row in rows])
        names = [row["text" if row["group"] in ("claim", "other") else "group"] for row in rows]
        self.groups = np.unique(names, return_inverse=True)[1]
        detector = Detector.load(archive=False)
        verdicts = detector.predict_batch([detector.preprocess(text, None) for text in self.texts])
        self.p_fake = np.array([verdict.p_fake for verdict in verdicts])
        features = extract_features(
            [(text, []) for text in self.texts], verdicts, detector.encoders
        )
        self.results = pa.Table.from_pylist(features.to_pylist(), RESULT_SCHEMA)


def format_pairwise_scores(expected: ArrayLike, clusters: ArrayLike) -> list[str]:
    """Precision, recall and F1 over all pairs of rows."""
    (_, false_positives), (false_negatives, hits) = pair_confusion_matrix(expected, clusters)
    precision, recall = hits / max(hits + false_positives, 1), hits / (hits + false_negatives)
    f1 = 2 * hits / (2 * hits + false_positives + false_negatives)
    return [f"{value:.2f}" for value in (precision, recall, f1)]


def cluster_by_tfidf(texts: Sequence[str], threshold: float) -> np.ndarray:
    from scipy.cluster.hierarchy import fcluster, linkage
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5)).fit_transform(texts)
    tree = linkage(
        np.pad(vectors.toarray(), ((0, 0), (0, 1)), constant_values=1e-9), "average", "cosine"
    )
    return fcluster(tree, 1 - threshold, "distance")


def measure_ranking(queue: Queue, scores: np.ndarray, is_listed: np.ndarray) -> list[str]:
    """What a reader learns from the first TOP_COUNT listed rows, and the scores' AUC."""
    order = np.argsort(-scores, kind="stable")
    top_rows = order[is_listed[order]][:TOP_COUNT]
    groups = np.unique(queue.groups[top_rows[queue.is_claim[top_rows]]])
    coverage = np.isin(queue.groups, groups).sum() / queue.is_claim.sum()
    return [str(len(groups)), f"{coverage:.0%}", f"{roc_auc_score(queue.is_claim, scores):.2f}"]


def compare_rankings(queue: Queue) -> list[list[str]]:
    triage = triage_posts(queue.results)
    representatives, all_rows = triage["is_representative"].to_numpy(), np.ones_like(queue.is_claim)
    lengths = np.array([len(text.encode()) for text in queue.texts])
    rankings = {
        "Rows in arrival order": (-np.arange(len(lengths)), all_rows),
        "Rows by `p_fake`": (queue.p_fake, all_rows),
        "Rows by length": (lengths, all_rows),
        "Clusters by size": (triage["cluster_size"].to_numpy(), representatives),
        "Clusters by `triage_score`": (triage["triage_score"].to_numpy(), representatives),
    }
    return [[name, *measure_ranking(queue, *ranking)] for name, ranking in rankings.items()]


PAIRWISE_HEADER = ["Precision", "Recall", "F1"]
RANKING_HEADER = [
    "Order",
    f"Distinct claims in the first {TOP_COUNT}",
    "Claim posts covered",
    "AUC",
]
TFIDF_THRESHOLD = 0.1  # The best on the tuning queue.


def tune_thresholds(_: argparse.Namespace) -> None:
    queue, rows = Queue("tuning"), []
    for threshold in np.arange(0.70, 0.81, 0.01):
        clusters = triage_posts(queue.results, threshold)["cluster_id"].to_numpy()
        rows.append(
            [f"Embeddings, {threshold:.2f}", *format_pairwise_scores(queue.groups, clusters)]
        )
    for threshold in 0.03, 0.05, 0.075, 0.1, 0.15, 0.2:
        clusters = cluster_by_tfidf(queue.texts, threshold)
        rows.append([f"TF-IDF, {threshold}", *format_pairwise_scores(queue.groups, clusters)])
    print(format_table(["Method", *PAIRWISE_HEADER], rows))
    print(format_table(RANKING_HEADER, compare_rankings(queue)))


def measure_test_queue(_: argparse.Namespace) -> None:
    queue = Queue("test")
    clusterings = {
        "Character TF-IDF, average linkage": cluster_by_tfidf(queue.texts, TFIDF_THRESHOLD),
        "Triage": triage_posts(queue.results)["cluster_id"].to_numpy(),
    }
    rows = [[name, *format_pairwise_scores(queue.groups, c)] for name, c in clusterings.items()]
    write_table(DOC_PATH, "grouping", ["Method", *PAIRWISE_HEADER], rows)
    write_table(DOC_PATH, "ranking", RANKING_HEADER, compare_rankings(queue))


def measure_images(args: argparse.Namespace) -> None:
    def hash_copy(image: Image.Image, quality: int = 90) -> dict[str, list[bytes]]:
        file = io.BytesIO()
        image.save(file, "JPEG", quality=quality)
        image_hash = compute_image_hash(load_image(file.getvalue(), RESIZED_SIDE))
        return {"image_hashes": [image_hash] if image_hash else []}

    def crop_sides(image: Image.Image, share: float) -> Image.Image:
        left, top = share * image.width, share * image.height
        return image.crop((left, top, image.width - left, image.height - top))

    edits = {
        "Half size, JPEG quality 40": lambda image: hash_copy(image.reduce(2), 40),
        "2% cropped from each side": lambda image: hash_copy(crop_sides(image, 0.02)),
        "10% cropped from each side": lambda image: hash_copy(crop_sides(image, 0.1)),
    }
    paths = sorted(args.data.glob("verite-half/**/*.jpg"))
    images = [load_image(content) for content in dict.fromkeys(path.read_bytes() for path in paths)]
    originals, rows = list(map(hash_copy, images)), []
    for name, edit in edits.items():
        results = pa.Table.from_pylist([*originals, *map(edit, images)], RESULT_SCHEMA)
        clusters = triage_posts(results)["cluster_id"].to_numpy()
        expected = np.tile(np.arange(len(images)), 2)
        rows.append([name, len(images), *format_pairwise_scores(expected, clusters)])
    write_table(DOC_PATH, "images", ["Copy", "Photos", *PAIRWISE_HEADER], rows)


def measure_scale(_: argparse.Namespace) -> None:
    """Cosines are about 0.5 between any two rows, 0.65 within a topic and 0.82 within a claim."""
    random_state, rows = np.random.default_rng(0), []

    def draw_vectors(count: int, variance: float) -> np.ndarray:
        return variance**0.5 * normalize_rows(random_state.standard_normal((count, 384), "f4"))

    for row_count in 10_000, 100_000:
        sizes = random_state.zipf(2.2, row_count).clip(max=row_count // 50)
        claims = random_state.permutation(np.repeat(np.arange(row_count), sizes)[:row_count])
        vectors = draw_vectors(1, 0.5) + draw_vectors(500, 0.15)[claims % 500]
        vectors += draw_vectors(row_count, 0.17)[claims] + draw_vectors(row_count, 0.18)
        features = [{"claim_embedding": row.tobytes()} for row in (vectors * 400).astype(np.int8)]
        results = pa.Table.from_pylist(features, RESULT_SCHEMA)
        start = time.process_time()
        clusters = triage_posts(results)["cluster_id"].to_numpy()
        seconds = time.process_time() - start
        rows.append([f"{row_count:,}", f"{seconds:.1f}", *format_pairwise_scores(claims, clusters)])
    write_table(DOC_PATH, "scale", ["Rows", "CPU seconds", *PAIRWISE_HEADER], rows)


if __name__ == "__main__":
    commands = {
        "tune": tune_thresholds,
        "test": measure_test_queue,
        "images": measure_images,
        "scale": measure_scale,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=commands)
    parser.add_argument("--data", type=Path, help="the directory that holds verite-half")
    arguments = parser.parse_args()
    commands[arguments.command](arguments)
