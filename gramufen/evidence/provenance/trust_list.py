"""The trust anchors against which C2PA signers and time stamps are verified."""

import os
import re
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

import c2pa

from gramufen.errors import InputError
from gramufen.storage import get_cache_directory, write_atomically

TrustAnchors = list[dict[str, str]]  # The value of c2pa's setting `trust.anchors`.

TRUST_LIST_URL = "https://raw.githubusercontent.com/c2pa-org/conformance-public/main/trust-list"
# By c2pa's `trust_kind`. A time-stamping authority (TSA) must not vouch for a signer.
TRUST_LIST_FILES = {"manifest": "C2PA-TRUST-LIST.pem", "tsa": "C2PA-TSA-TRUST-LIST.pem"}
MAX_TRUST_LIST_BYTES = 5_000_000
TIMEOUT_SECONDS = 30
PEM_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


def update_trust_list() -> int:
    """Download C2PA's lists to the cache directory, and return their certificate count.

    Raises InputError, and replaces no stored list, if either download fails.
    """
    base_url = (os.environ.get("GRAMUFEN_TRUST_LIST_URL") or TRUST_LIST_URL).rstrip("/")
    lists = {name: _download_list(f"{base_url}/{name}") for name in TRUST_LIST_FILES.values()}
    for name, certificates in lists.items():
        with write_atomically(_get_list_path(name)) as temporary_path:
            temporary_path.write_text(certificates, encoding="utf-8")
    return len(PEM_CERTIFICATE.findall("".join(lists.values())))


def load_downloaded_anchors() -> TrustAnchors:
    """Return the lists that `update_trust_list` stored. An unreadable one verifies nobody."""
    anchors = []
    for trust_kind, name in TRUST_LIST_FILES.items():
        try:
            certificates = _parse_certificates(_get_list_path(name).read_bytes())
        except (OSError, ValueError):
            continue
        anchors.append(_build_anchor(trust_kind, certificates))
    return anchors


def load_configured_anchors() -> TrustAnchors:
    """Return the certificates in GRAMUFEN_TRUST_LIST as anchors of every kind, if it is set."""
    if not (path := os.environ.get("GRAMUFEN_TRUST_LIST")):
        return []
    try:
        certificates = _parse_certificates(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"GRAMUFEN_TRUST_LIST names {path!r}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"GRAMUFEN_TRUST_LIST names {path!r}: {error}.") from error
    return [_build_anchor(trust_kind, certificates) for trust_kind in TRUST_LIST_FILES]


def _get_list_path(name: str) -> Path:
    return get_cache_directory() / "c2pa" / name


def _build_anchor(trust_kind: str, certificates: str) -> dict[str, str]:
    uri = f"urn:gramufen:{trust_kind}"
    return {"trust_kind": trust_kind, "trust_uri": uri, "trust_anchors": certificates}


def _download_list(url: str) -> str:
    try:
        if not url.startswith(("http://", "https://")):
            raise ValueError("it is not an http or https URL")
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            content = response.read(MAX_TRUST_LIST_BYTES + 1)
            if len(content) > MAX_TRUST_LIST_BYTES:
                raise ValueError(f"it is over the limit of {MAX_TRUST_LIST_BYTES // 10**6} MB")
            if response.length:
                raise ValueError("the response is truncated")
        return _parse_certificates(content)
    except (OSError, HTTPException, ValueError) as error:
        raise InputError(
            f"C2PA's trust list {url} could not be downloaded: {str(error).rstrip('.')}. "
            "The stored trust list is unchanged."
        ) from error


def _parse_certificates(content: bytes) -> str:
    """Return the PEM blocks in `content`. Raises ValueError if c2pa cannot load them."""
    blocks = PEM_CERTIFICATE.findall(content.decode(errors="replace").replace("\r", ""))
    certificates = "".join(f"{block}\n" for block in blocks)
    try:
        settings = {"trust": {"anchors": [_build_anchor("manifest", certificates)]}}
        c2pa.Context.from_dict(settings).close()
    except c2pa.C2paError:
        certificates = ""
    if not certificates:
        raise ValueError("its content is not PEM certificates")
    return certificates
