"""Interpretation of C2PA validation failures: tampering, age, incomplete coverage or other."""

import re
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

# "invalid" is reserved for a hash or signature that does not match, which proves a change.
State = Literal["valid", "expired", "incomplete", "unverifiable", "invalid"]
Status = dict[str, Any]  # A "code" and an optional "explanation".


class Fault(NamedTuple):
    state: State
    description: str


UNREADABLE = Fault("unverifiable", "they are damaged, or in a form that cannot be read here")
NONCONFORMING = Fault("unverifiable", "they break the standard's rules")
CONTENT_CHANGED = Fault("invalid", "the image was changed after it was signed")
MANIFEST_CHANGED = Fault("invalid", "they were changed after they were signed")
# In order of severity. Each pattern is matched at the start of "code: explanation".
FAULTS = {
    # The validator has one code for a wrong hash and for an exclusion wider than the manifest.
    r"assertion\.(data|boxes|bmff)Hash\.mismatch: (?!data hash exclusion)": CONTENT_CHANGED,
    r"(claimSignature|assertion\.hashedURI)\.mismatch|assertion\.missing": MANIFEST_CHANGED,
    r"ingredient\.(manifest|claimSignature)\.mismatch": MANIFEST_CHANGED,
    r"signingCredential\.(ocsp\.)?revoked": Fault(
        "unverifiable", "the signer's certificate was revoked"
    ),
    r"signingCredential\.invalid": Fault(
        "unverifiable", "the signer's certificate is not fit for signing"
    ),
    r"(?!signingCredential\.(untrusted|expired)|claimSignature\.outsideValidity|timeStamp\."
    r"|assertion\.dataHash\.mismatch)": NONCONFORMING,
    r"assertion\.dataHash\.mismatch": Fault(
        "incomplete", "they do not cover the whole file; no change was found in what they cover"
    ),
    r"signingCredential\.expired|claimSignature\.outsideValidity": Fault(
        "expired", "the signer's certificate has expired, though no change was found"
    ),
}
# A failure in an ingredient's manifest with one of these codes concerns the file itself: the hard
# binding under an update manifest, or the active manifest's hash of that ingredient.
ASSET_FAILURE = re.compile(r"assertion\.(data|boxes|bmff)Hash\.|ingredient\.\w+\.mismatch")


def classify_failures(failures: Iterable[Status]) -> Fault | None:
    """Return the most severe fault in `failures`. An untrusted signer is not a fault."""
    lines = [f"{status.get('code')}: {status.get('explanation')}" for status in failures]
    for pattern, fault in FAULTS.items():
        if any(re.match(pattern, line) for line in lines):
            return fault
    return None


def list_asset_failures(store: dict[str, Any]) -> list[Status]:
    """Return the failures of the active manifest, and of its binding to the file."""
    results = store.get("validation_results") or {}
    inherited = [s for s in _list_delta_failures(results) if ASSET_FAILURE.match(s["code"])]
    return [*_list_active_failures(results), *inherited]


def list_ingredient_failures(store: dict[str, Any], ingredient: dict[str, Any]) -> list[Status]:
    """Return the failures recorded when `ingredient` was imported, and those found now."""
    label = ingredient.get("active_manifest")
    current = _list_delta_failures(store.get("validation_results") or {})
    return [
        *(ingredient.get("validation_status") or []),
        *_list_active_failures(ingredient.get("validation_results") or {}),
        *(status for status in current if label and label in (status.get("url") or "")),
    ]


def _list_active_failures(results: dict[str, Any]) -> list[Status]:
    return (results.get("activeManifest") or {}).get("failure", [])


def _list_delta_failures(results: dict[str, Any]) -> list[Status]:
    deltas = results.get("ingredientDeltas") or []
    return [status for delta in deltas for status in delta["validationDeltas"]["failure"]]
