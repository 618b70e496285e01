"""Content Credentials from a test signer with an in-memory certificate authority."""

import hashlib
import io
from datetime import UTC, datetime, timedelta

import c2pa
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import AuthorityInformationAccessOID, ExtendedKeyUsageOID

SOURCE_TYPES = "http://cv.iptc.org/newscodes/digitalsourcetype/"
OFFLINE_SETTINGS = {
    "verify": {"verify_after_sign": False, "remote_manifest_fetch": False},
    "builder": {"thumbnail": {"enabled": False}},
}


def build_created_action(source_type="digitalCapture", **details):
    return {"action": "c2pa.created", "digitalSourceType": SOURCE_TYPES + source_type, **details}


def compute_digest(content):
    return hashlib.sha256(content).digest()


class Signer:
    def __init__(self, ocsp_url=None, lifetime=timedelta(days=1)):
        self.root_key = ec.generate_private_key(ec.SECP256R1())
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.root = self._create_certificate(
            "Example Authority", self.root_key, [], timedelta(days=1)
        )
        extensions = [x509.ExtendedKeyUsage([ExtendedKeyUsageOID.EMAIL_PROTECTION])]
        if ocsp_url:
            location = x509.UniformResourceIdentifier(ocsp_url)
            access = x509.AccessDescription(AuthorityInformationAccessOID.OCSP, location)
            extensions.append(x509.AuthorityInformationAccess([access]))
        self.chain = (
            self._create_certificate("Example News", self.key, extensions, lifetime) + self.root
        )

    def sign(
        self,
        content,
        actions=None,
        media_type="image/jpeg",
        remote_url=None,
        parent=None,
        parent_fields=None,
    ):
        """With `remote_url`, no manifest is embedded. `parent` is added as an ingredient."""
        assertion = {
            "label": "c2pa.actions",
            "data": {"actions": actions or [build_created_action()]},
        }
        manifest = {"claim_generator_info": [{"name": "Example App"}], "assertions": [assertion]}
        builder = c2pa.Builder(manifest, context=c2pa.Context.from_dict(OFFLINE_SETTINGS))
        if remote_url:
            builder.set_no_embed()
            builder.set_remote_url(remote_url)
        if parent:
            builder.set_intent(c2pa.C2paBuilderIntent.EDIT)
            fields = {"relationship": "parentOf", **(parent_fields or {})}
            builder.add_ingredient(fields, media_type, io.BytesIO(parent))
        signer = c2pa.Signer.from_callback(
            self._sign_claim,
            c2pa.C2paSigningAlg.ES256,
            self.chain,
        )
        builder.sign(signer, media_type, io.BytesIO(content), signed := io.BytesIO())
        return signed.getvalue()

    def sign_with_wide_exclusion(self, jpeg):
        """Sign as cameras do whose data hash excludes every segment up to the manifest's end."""
        content = self.sign(jpeg)
        claim, signature = self.last_claim, self.last_signature
        start = content.index(b"\xff\xeb")
        end = start + 2 + int.from_bytes(content[start + 2 : start + 4])
        box_start = content.rindex(b"jumb", 0, content.index(b"c2pa.hash.data")) - 4
        box_end = box_start + int.from_bytes(content[box_start : box_start + 4])
        assertion = content[box_start + 8 : box_end]
        wide_assertion = assertion
        for old, new in [
            (b"start" + bytes([start]), b"start\0"),
            (b"length\x19" + (end - start).to_bytes(2), b"length\x19" + end.to_bytes(2)),
            (compute_digest(content[:start] + content[end:]), compute_digest(content[end:])),
        ]:
            assert old in wide_assertion
            wide_assertion = wide_assertion.replace(old, new)
        digests = compute_digest(assertion), compute_digest(wide_assertion)
        self._sign_claim(claim.replace(*digests))
        content = content.replace(assertion, wide_assertion).replace(*digests)
        return content.replace(signature, self.last_signature)

    def _sign_claim(self, claim):
        signature = self.key.sign(claim, ec.ECDSA(hashes.SHA256()))
        self.last_claim = claim
        self.last_signature = b"".join(n.to_bytes(32) for n in decode_dss_signature(signature))
        return signature

    def _create_certificate(self, name, key, extensions, lifetime):
        is_root = key is self.root_key
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string("CN=Example Authority,O=Example Authority"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={name},O={name}"),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=1),
            not_valid_after=now + lifetime,
        )
        usage = x509.KeyUsage(True, False, False, False, False, is_root, is_root, False, False)
        for extension in x509.BasicConstraints(is_root, None), usage:
            builder = builder.add_extension(extension, critical=True)
        for extension in [
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self.root_key.public_key()),
            *extensions,
        ]:
            builder = builder.add_extension(extension, critical=False)
        return builder.sign(self.root_key, hashes.SHA256()).public_bytes(Encoding.PEM).decode()
