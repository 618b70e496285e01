import pytest

from gramufen.errors import InputError
from gramufen.evidence.provenance import trust_list
from gramufen.evidence.provenance.finder import ProvenanceFinder
from gramufen.evidence.provenance.trust_list import update_trust_list
from gramufen.preprocessing.post import preprocess_post
from tests.evidence.provenance.files import JPEG, read_provenance
from tests.servers import serve_responses
from tests.signing import Signer

SIGNER = Signer()
SIGNED = SIGNER.sign(JPEG)
TIME_STAMPER = Signer()


@pytest.fixture
def responses(tmp_path, monkeypatch):
    """The responses of a loopback server that replaces C2PA's repository, by path."""
    responses = {
        "/C2PA-TRUST-LIST.pem": (200, {}, f"Subject\tCN=Example\n{SIGNER.root}".encode()),
        "/C2PA-TSA-TRUST-LIST.pem": (200, {}, TIME_STAMPER.root.encode()),
    }
    monkeypatch.setenv("GRAMUFEN_CACHE", str(tmp_path))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with serve_responses(lambda method, path, body: responses[path]) as url:
        monkeypatch.setenv("GRAMUFEN_TRUST_LIST_URL", url)
        yield responses


def test_the_downloaded_list_is_used_by_default_even_by_a_running_finder(responses):
    finder, posts = ProvenanceFinder(), [preprocess_post(None, SIGNED)]
    assert not finder.find(posts)[0][0].signer_verified
    assert update_trust_list() == 2
    assert finder.find(posts)[0][0].facts["Signer"] == "Example News (verified)"
    assert read_provenance(SIGNER.sign_with_wide_exclusion(JPEG)).signer_verified
    for untrusted_signer in Signer(), TIME_STAMPER:
        finding = read_provenance(untrusted_signer.sign(JPEG))
        assert (finding.credentials, finding.signer_verified) == ("valid", False)


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ((404, {}, b""), "404"),
        ((200, {}, b"<html>Sign in</html>"), "not PEM certificates"),
        ((200, {"Content-Length": 4000}, SIGNER.root.encode()), "truncated"),
        ((200, {}, bytes(5001)), "over the limit"),
    ],
)
def test_a_failed_download_replaces_no_list(responses, response, message, monkeypatch):
    monkeypatch.setattr(trust_list, "MAX_TRUST_LIST_BYTES", 5000)
    update_trust_list()
    responses["/C2PA-TRUST-LIST.pem"] = 200, {}, Signer().root.encode()
    responses["/C2PA-TSA-TRUST-LIST.pem"] = response
    with pytest.raises(InputError, match=f"{message}.*unchanged"):
        update_trust_list()
    assert read_provenance(SIGNED).signer_verified


def test_a_corrupt_stored_list_verifies_nobody(responses, tmp_path):
    update_trust_list()
    for path in tmp_path.glob("c2pa/*"):
        path.write_bytes(path.read_bytes()[:200] + b"\xff\n-----END CERTIFICATE-----")
    finding = read_provenance(SIGNED)
    assert (finding.credentials, finding.signer_verified) == ("valid", False)


def test_a_configured_list_verifies_only_its_signers(tmp_path, monkeypatch):
    path = tmp_path / "trusted.pem"
    monkeypatch.setenv("GRAMUFEN_TRUST_LIST", str(path))
    with pytest.raises(InputError, match="trusted.pem.*No such file"):
        ProvenanceFinder()
    path.write_text("<html>Not found</html>")
    with pytest.raises(InputError, match="not PEM certificates"):
        ProvenanceFinder()
    path.write_text(f"Subject: Example Authority\n{SIGNER.root}", newline="\r\n")
    assert read_provenance(SIGNED).facts["Signer"] == "Example News (verified)"
    namesake = read_provenance(Signer().sign(JPEG))
    assert (namesake.credentials, namesake.signer_verified) == ("valid", False)
    assert not read_provenance(SIGNED.replace(b"Example App", b"Another App")).signer_verified
