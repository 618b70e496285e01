from dataclasses import replace

import numpy as np
import pytest

from gramufen.archive.claims.claim import Claim, parse_url
from gramufen.archive.claims.coverage import compute_coverage
from gramufen.archive.claims.fingerprint import dequantize, quantize
from gramufen.archive.claims.store import ClaimChanges, add_claims, list_claims
from gramufen.archive.database import Archive

WATER = Claim("The tap water is poisoned", "False", "Desk", "2024-03-04", "https://example.org/1")


def test_a_correction_keeps_the_fields_that_it_omits(archive, fake_encoders):
    add_claims(archive, [WATER], fake_encoders)
    (before,) = list_claims(archive)
    assert add_claims(archive, [Claim(WATER.text, "True")], fake_encoders) == ClaimChanges(
        corrected_count=1
    )
    assert list_claims(archive) == [replace(before, rating="True")]
    assert fake_encoders.encoded_count == 1


def test_variants_of_a_url_are_one_check(archive, fake_encoders):
    shared = replace(WATER, url="http://www.Example.org/1/?utm_source=x#top")
    assert add_claims(archive, [WATER, shared], fake_encoders).added_count == 1


def test_no_check_overwrites_another(archive, fake_encoders):
    claims = [
        WATER,
        replace(WATER, url="https://example.com/other", publisher="Other"),
        replace(WATER, text="The same article's second claim"),
        Claim("First of one table", id="1"),
        Claim("First of another table", id="1"),
    ]
    assert add_claims(archive, claims, fake_encoders) == ClaimChanges(added_count=5)
    assert add_claims(archive, claims, fake_encoders) == ClaimChanges(unchanged_count=5)


def test_two_links_for_a_claim_that_had_none_are_both_kept(archive, fake_encoders):
    add_claims(archive, [Claim(WATER.text)], fake_encoders)
    both = [WATER, replace(WATER, url="https://example.org/2")]
    assert add_claims(archive, both, fake_encoders) == ClaimChanges(
        added_count=1, corrected_count=1
    )


def test_a_shipped_claim_leaves_no_wording_in_the_file(archive, fake_encoders):
    add_claims(archive, [replace(WATER, title="Nothing toxic")], fake_encoders, origin="shipped")
    content = archive.path.read_bytes()
    assert b"example.org" in content
    assert b"poison" not in content and b"toxic" not in content


def test_two_bits_a_dimension_keep_a_vectors_direction():
    vectors = np.random.default_rng(0).standard_normal((50, 384), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    packed = quantize(vectors)
    assert packed.shape == (50, 96)
    assert (dequantize(packed) * vectors).sum(axis=1).min() > 0.9


def test_coverage_gives_each_collection_its_latest_date(archive, fake_encoders, tmp_path):
    assert compute_coverage([archive]) is None
    shipped = Archive.create(tmp_path / "shipped.sqlite")
    old = [
        Claim(f"Claim {i}", publisher=name, date="2019-01-01") for i, name in enumerate("ABBCDE")
    ]
    misdated = Claim("A misdated claim", publisher="B", date="2919-01-01")
    add_claims(shipped, [*old, misdated], fake_encoders, origin="shipped")
    add_claims(archive, [WATER], fake_encoders)
    summary = compute_coverage([archive, shipped]).summary
    assert summary.startswith("7 fact checks by B, ")
    assert summary.endswith(" 2 others, up to 2019-01-01; 1 fact check by Desk, up to 2024-03-04.")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("desk.example", "https://desk.example"),
        (" <www.desk.example/a?id=1> ", "https://www.desk.example/a?id=1"),
        ("//пример.рф/статья", "https://пример.рф/статья"),
        ("http://desk.example/a.pdf", "http://desk.example/a.pdf"),
        *((text, None) for text in ["report.pdf", "Box 7", "1.25", "ana@desk.example", "", None]),
        ("javascript:void(0)", None),
    ],
)
def test_a_link_gets_its_missing_scheme(text, expected):
    assert parse_url(text) == expected
