import io
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from gramufen.batch.triage import neighbors
from gramufen.batch.triage.clustering import cluster_vectors
from gramufen.batch.triage.features import FEATURE_SCHEMA, extract_features
from gramufen.batch.triage.neighbors import normalize_rows
from gramufen.batch.triage.queue import triage_posts
from tests.synthetic import generate_scene

SCHEMA = pa.schema([*FEATURE_SCHEMA, ("assessment", pa.string()), ("checked_claim", pa.string())])


def triage_rows(rows):
    return triage_posts(pa.Table.from_pylist(rows, SCHEMA)).to_pydict()


def create_row(*embedding, **columns):
    return {"claim_embedding": np.int8(embedding).tobytes(), "check_worthiness": 0.8, **columns}


def encode_jpeg(image, quality=90):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return file.getvalue()


def triage_inputs(detector, inputs, image_text=None):
    verdict = SimpleNamespace(
        findings=[], matches=[], image_text=image_text, is_search_complete=True
    )
    return triage_rows(
        extract_features(inputs, [verdict] * len(inputs), detector.encoders).to_pylist()
    )


def test_a_claim_is_grouped_across_languages_and_outranks_small_talk(detector):
    texts = [
        "Have a lovely weekend, my friends!",
        "The government will ban all diesel cars from the capital next month",
        "Der Bürgermeister hat den Stadtwald an einen Investor verkauft",
        "El gobierno prohibirá todos los coches diésel en la capital el próximo mes",
        "政府下个月将禁止所有柴油车进入首都",
    ]
    queue = triage_inputs(detector, [(text, []) for text in texts])
    assert queue["cluster_id"] == [1, 2, 3, 2, 2]
    assert queue["cluster_size"] == [1, 3, 1, 3, 3]
    assert sum(queue["is_representative"]) == 3
    small_talk, repeated_claim, single_claim, *_ = queue["triage_score"]
    assert repeated_claim > single_claim > small_talk


def test_copies_of_an_image_are_grouped_and_a_shared_caption_groups_nothing(detector):
    first, second = generate_scene(0), generate_scene(1)
    images = [encode_jpeg(first), encode_jpeg(second), encode_jpeg(first.reduce(2), 40)]
    inputs = [("Is this true?", [image]) for image in images]
    assert triage_inputs(detector, inputs)["cluster_id"] == [1, 2, 1]
    # Images full of text are grouped by their layout only if the files are identical.
    queue = triage_inputs(detector, [*inputs, inputs[0]], image_text="a long post " * 5)
    assert queue["cluster_id"] == [1, 2, 3, 1]


def test_a_hoax_and_its_debunk_stay_apart_and_a_checked_post_represents_its_cluster():
    queue = triage_rows(
        [
            create_row(100, 0, 0, check_worthiness=1.0),
            create_row(100, 5, 0, assessment="false claim", checked_claim="A"),
            create_row(100, 30, 0, assessment="debunk", checked_claim="A"),
            create_row(0, 100, 0, assessment="false claim", checked_claim="A"),
            create_row(0, 0, 100, assessment="related evidence", checked_claim="A"),
        ]
    )
    assert queue["cluster_id"] == [1, 1, 2, 1, 3]
    assert queue["is_representative"] == [False, True, True, False, True]
    assert queue["is_checked"] == [True, True, True, True, False]


@pytest.mark.parametrize("row_count", [0, 1, 3])
def test_each_failed_row_is_its_own_cluster(row_count):
    queue = triage_rows([{}] * row_count)
    assert queue["cluster_id"] == list(range(1, row_count + 1))
    assert queue["triage_score"] == [0] * row_count


def test_a_chain_of_similar_vectors_does_not_join_its_ends():
    angles = np.linspace(0, np.pi / 2, 30, dtype=np.float32)
    clusters = cluster_vectors(np.column_stack([np.cos(angles), np.sin(angles)]), 0.9)
    assert clusters[0] == clusters[1] != clusters[-1]


def test_duplicates_do_not_hide_a_paraphrase():
    vectors = normalize_rows(np.repeat(np.float32([[1, 0], [1, 0.5]]), 50, axis=0))
    assert len(set(cluster_vectors(vectors, 0.8))) == 1


def test_a_large_table_is_grouped_without_comparing_all_pairs(monkeypatch):
    random_state, row_count = np.random.default_rng(0), 8000
    vectors = np.repeat(random_state.standard_normal((row_count // 2, 96), np.float32), 2, axis=0)
    vectors = normalize_rows(vectors + 0.25 * random_state.standard_normal(vectors.shape, "f4"))
    multiply, comparison_counts = neighbors._multiply_in_blocks, []

    def count_comparisons(left, right):
        comparison_counts.append(len(left) * len(right))
        return multiply(left, right)

    monkeypatch.setattr(neighbors, "MAX_EXACT_SEARCH_SIZE", 1000)
    monkeypatch.setattr(neighbors, "_multiply_in_blocks", count_comparisons)
    clusters = cluster_vectors(vectors, 0.8)
    assert np.mean(clusters[::2] == clusters[1::2]) > 0.99
    assert len(set(clusters)) >= row_count // 2
    assert sum(comparison_counts) < row_count**2 / 3
