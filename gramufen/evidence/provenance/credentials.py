"""Content Credentials (C2PA), read and validated without the network."""

import json
import mmap
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import c2pa

from gramufen.evidence.provenance.generators import AI_SOURCE_TYPES, find_source_type
from gramufen.evidence.provenance.tags import sanitize_text
from gramufen.evidence.provenance.trust_list import load_configured_anchors, load_downloaded_anchors
from gramufen.evidence.provenance.validation import (
    CONTENT_CHANGED,
    UNREADABLE,
    Fault,
    classify_failures,
    list_asset_failures,
    list_ingredient_failures,
)
from gramufen.inputs.video import open_stream

Manifest = dict[str, Any]

MANIFEST_STORE = b"jumdc2pa"  # The start of its JUMBF description box, in every format.
NO_MANIFEST_ERROR = re.compile("ManifestNotFound|Remote|NotSupported")
MAX_LIST_LENGTH = 30  # Of `actions` and `ingredient_faults`.


@dataclass(frozen=True)
class Credentials:
    fault: Fault | None  # None if they are valid.
    signer: str | None = None
    signer_verified: bool = False
    signed: str | None = None
    generator: str | None = None
    source_type: str | None = None
    is_ai_from_ingredient: bool = False  # Whether only an ingredient has an AI `source_type`.
    actions: tuple[str, ...] = ()
    ingredient_faults: tuple[str, ...] = ()


class CredentialsReader:
    def __init__(self) -> None:
        self.configured_anchors = load_configured_anchors()

    def read(self, source: bytes | Path) -> Credentials | None:
        """Return None if `source` embeds no manifest store."""
        if not _has_manifest_store(source):
            return None
        try:
            with (
                open_stream(source) as stream,
                c2pa.Context.from_dict(self._build_settings()) as context,
                c2pa.Reader(None, stream, context=context) as reader,
            ):
                store = json.loads(reader.json())
        except c2pa.C2paError as error:
            return None if NO_MANIFEST_ERROR.match(str(error)) else Credentials(UNREADABLE)
        return _parse_store(store)

    def _build_settings(self) -> dict[str, Any]:
        """The downloaded lists are reloaded, so a running server follows `archive update`."""
        anchors = self.configured_anchors or load_downloaded_anchors()
        return {
            # By default the library fetches URLs that it finds in the file.
            "core": {"allowed_network_hosts": [], "decode_identity_assertions": False},
            "verify": {
                "remote_manifest_fetch": False,
                "ocsp_fetch": False,
                # Without anchors every time stamp is untrusted, and old signatures would expire.
                "verify_timestamp_trust": bool(anchors),
            },
            "trust": {"anchors": anchors},
        }


def _has_manifest_store(source: bytes | Path) -> bool:
    if isinstance(source, bytes):
        return MANIFEST_STORE in source
    with source.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(MANIFEST_STORE) >= 0


def _parse_store(store: dict[str, Any]) -> Credentials:
    manifests = _list_manifests(store)
    results = (store.get("validation_results") or {}).get("activeManifest")
    if not manifests or not results:
        return Credentials(UNREADABLE)
    fault = classify_failures(list_asset_failures(store))
    is_trusted = any(status["code"] == "signingCredential.trusted" for status in results["success"])
    signature = manifests[-1].get("signature_info", {})
    actions = [action for manifest in manifests for action in _list_actions(manifest)]
    ingredients = [item for manifest in manifests for item in manifest.get("ingredients", [])]
    active_type = _find_source_type(manifests[-1].get("assertions"))
    source_type = _find_source_type([manifest.get("assertions") for manifest in manifests[::-1]])
    ingredient_type = _find_source_type(ingredients)
    if source_type not in AI_SOURCE_TYPES and ingredient_type in AI_SOURCE_TYPES:
        source_type = ingredient_type
    return Credentials(
        fault=fault,
        signer=sanitize_text(signature.get("issuer") or signature.get("common_name")),
        signer_verified=is_trusted and (fault is None or fault.state == "incomplete"),
        signed=sanitize_text(signature.get("time")),
        generator=_find_generator(manifests),
        source_type=source_type,
        is_ai_from_ingredient=source_type in AI_SOURCE_TYPES and active_type not in AI_SOURCE_TYPES,
        actions=_deduplicate([_get_action_name(action) for action in actions]),
        ingredient_faults=_deduplicate([_describe_ingredient_fault(store, i) for i in ingredients]),
    )


def _deduplicate(values: list[str | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, values)))[:MAX_LIST_LENGTH]


def _list_manifests(store: dict[str, Any]) -> list[Manifest]:
    """Return the ingredients' manifests, oldest first, and then the active manifest."""
    unvisited = dict(store.get("manifests", {}))
    labels = [store.get("active_manifest")]
    manifests = []
    while labels:
        if manifest := unvisited.pop(labels.pop(0), None):
            manifests.append(manifest)
            labels += [item.get("active_manifest") for item in manifest.get("ingredients", [])]
    return manifests[::-1]


def _describe_ingredient_fault(store: dict[str, Any], ingredient: dict[str, Any]) -> str | None:
    """Report tampering only: an ingredient's certificate has often expired by the next edit."""
    fault = classify_failures(list_ingredient_failures(store, ingredient))
    if fault is None or fault.state != "invalid":
        return None
    title = sanitize_text(ingredient.get("title"))
    name = f"the ingredient “{title}”" if title else "an ingredient"
    if fault is CONTENT_CHANGED:
        return f"{name} was changed after it was signed"
    return f"{name} has an invalid signature"


def _list_actions(manifest: Manifest) -> list[dict[str, Any]]:
    """The signer writes an assertion's data, so it can have any shape."""
    actions = []
    for assertion in manifest.get("assertions", []):
        match assertion:
            case {"label": str(label), "data": {"actions": list(entries)}}:
                if label.startswith("c2pa.actions"):
                    actions += [action for action in entries if isinstance(action, dict)]
    return actions


def _get_action_name(action: dict[str, Any]) -> str:
    name = sanitize_text(action.get("action")) or ""
    return name.removeprefix("c2pa.").replace("_", " ")


def _find_source_type(data: object) -> str | None:
    """Search all of `data`: writers use actions, their parameters, templates or IPTC fields."""
    return find_source_type(json.dumps(data))


def _find_generator(manifests: list[Manifest]) -> str | None:
    """Return the software agent of an AI action, or else the claim generator."""
    ai_manifests = [
        m for m in manifests if _find_source_type(m.get("assertions")) in AI_SOURCE_TYPES
    ]
    manifest = (ai_manifests or manifests)[-1]
    ai_actions = [a for a in _list_actions(manifest) if _find_source_type(a) in AI_SOURCE_TYPES]
    programs = [
        *(action.get("softwareAgent") for action in ai_actions),
        *manifest.get("claim_generator_info", []),
        manifest.get("claim_generator"),
    ]
    names = (program.get("name") if isinstance(program, dict) else program for program in programs)
    return next(filter(None, map(sanitize_text, names)), None)
