import io
import json

import pytest
from PIL import Image

from tests.evidence.provenance.files import (
    CASES_DIRECTORY,
    FORMATS,
    IMAGE,
    JPEG,
    build_iim,
    build_xmp,
    encode_with_chunks,
    encode_with_exif,
    encode_with_iim,
    encode_with_xmp,
    insert_segment,
    read_provenance,
)
from tests.inputs.test_images import FIXTURE_DIRECTORY
from tests.signing import SOURCE_TYPES
from tests.synthetic import encode_image
from tests.videos import encode_video

WEB_UI = "a duck\nSteps: 20, Sampler: Euler a, CFG scale: 7, Seed: 1"
NODES = '{"3": {"inputs": {"seed": 1}, "class_type": "KSampler"}}'
WORKFLOW = '{"last_node_id": 2, "nodes": [{"id": 1, "type": "CustomSampler"}]}'
GROK_SIGNATURE = "Signature: " + "QUJD" * 40
UUID = "12345678-90ab-4def-9234-567890abcdef"
XMP_HEADER = b"http://ns.adobe.com/xap/1.0/\0"


@pytest.mark.parametrize("image_format", FORMATS)
def test_iptc_source_type_in_each_format_and_spelling(image_format):
    term = SOURCE_TYPES + "compositeWithTrainedAlgorithmicMedia"
    for xmp in [
        build_xmp(f"a:DigitalSourceType='{term}'"),
        build_xmp(elements=f"<a:DigitalSourceType>\n {term}\n</a:DigitalSourceType>"),
        build_xmp(elements=f'<a:DigitalSourceType rdf:resource="{term}"/>'),
        build_xmp('a:DigitalSourceType="compositeWithTrainedAlgorithmicMedia"')[:-30],
    ]:
        content = encode_with_xmp(xmp, image_format)
        assert read_provenance(content).summary == "Declared as: edited with generative AI"


@pytest.mark.parametrize(
    ("content", "generator"),
    [
        (encode_with_chunks({"parameters": WEB_UI}), "Stable Diffusion web UI"),
        (
            encode_with_exif(UserComment=b"UNICODE\0" + WEB_UI.encode("utf-16be")),
            "Stable Diffusion web UI",
        ),
        (
            encode_with_exif(UserComment=b"UNICODE\0" + WEB_UI.encode("utf-16le")),
            "Stable Diffusion web UI",
        ),
        (encode_image(IMAGE, "JPEG", comment=WEB_UI), "Stable Diffusion web UI"),
        (encode_with_chunks({"prompt": NODES}), "ComfyUI"),
        (encode_with_exif("WEBP", Model=f"prompt:{NODES}"), "ComfyUI"),
        (encode_with_chunks({"workflow": WORKFLOW}), "ComfyUI"),
        (encode_image(IMAGE, "GIF", comment=json.dumps({"prompt": NODES})), "ComfyUI"),
        (
            encode_with_exif(UserComment=b"ASCII\0\0\0" + GROK_SIGNATURE.encode(), Artist=UUID),
            "Grok",
        ),
        (encode_with_iim({80: UUID, 120: GROK_SIGNATURE}), "Grok"),
        (encode_with_iim({110: "Made with Google AI"}), "Google AI"),
        (encode_with_iim({65: "Midjourney"}), "Midjourney"),
        (encode_with_iim({40: SOURCE_TYPES + "trainedAlgorithmicMedia"}), None),
        (encode_with_iim({110: "Imagined with AI"}), None),
        (
            encode_with_chunks(
                {"Raw profile type iptc": "\niptc\n 17\n" + build_iim({110: "Made with AI"}).hex()}
            ),
            None,
        ),
        (
            encode_with_xmp(
                build_xmp(elements="<a:AIPromptInformation>a duck</a:AIPromptInformation>")
            ),
            None,
        ),
        (encode_with_chunks({"invokeai_metadata": "{}"}), "InvokeAI"),
        (encode_with_chunks({"Software": "NovelAI"}), "NovelAI"),
        (encode_with_chunks({"Description": "a duck --v 6 Job ID: 0a1b2c3d-0000"}), "Midjourney"),
        (encode_with_xmp(build_xmp('a:CreatorTool="Adobe Firefly"')), "Adobe Firefly"),
        (encode_with_xmp(build_xmp('a:AISystemUsed="Dreamer"')), "Dreamer"),
        (encode_with_chunks({"AIGC": '{"Label": "1", "ContentProducer": "001"}'}), None),
        ((FIXTURE_DIRECTORY / "ai_iptc.jpg").read_bytes(), None),
    ],
    ids=lambda value: "file" if isinstance(value, bytes) else value,
)
def test_a_generators_tags_declare_ai(content, generator):
    for finding in read_provenance(content), read_provenance(Image.open(io.BytesIO(content))):
        assert (finding.declared_ai, finding.generator, finding.camera) == (True, generator, None)
        assert finding.summary.startswith("Declared as: AI-generated")


def test_mentions_of_ai_and_other_source_types_declare_none():
    caption = "Midjourney and Stable Diffusion write trainedAlgorithmicMedia"
    for content in [
        encode_with_exif(ImageDescription=caption, Software="Adobe Photoshop 25.0"),
        encode_with_chunks({"Description": caption, "parameters": "gain=2", "prompt": "Smile"}),
        encode_with_xmp(build_xmp(elements=f"<a:description>{caption}</a:description>")),
        encode_with_xmp(build_xmp(f'a:DigitalSourceType="{SOURCE_TYPES}algorithmicallyEnhanced"')),
        encode_with_chunks({"AIGC": '{"Label": "0"}', "Comment": '{"Label": "1"}'}),
        encode_with_xmp(build_xmp('a:Label="1" a:AISystemUsed="None" a:AIPromptInformation=""')),
        encode_with_iim({110: "Ideogram Press Agency", 120: "Made with AI"}),
        encode_with_iim({110: "Made with Ai Weiwei", 40: "Not made with AI"}),
        encode_with_exif(ImageDescription=GROK_SIGNATURE, Artist="A. Photographer"),
    ]:
        assert not read_provenance(content).declared_ai


@pytest.mark.parametrize(
    ("name", "declaration", "generator"),
    [
        ("ai_aigc_comment.jpg", "AI-generated", None),
        ("ai_aigc_label2.jpg", "possibly AI-generated", None),
        ("ai_comfy_custom.png", "AI-generated", "ComfyUI"),
        ("ai_google_credit.jpg", "AI-generated", "Google AI"),
        ("ai_grok.jpg", "AI-generated", "Grok"),
        ("ai_ingredient.jpg", "AI-generated, in an earlier version or a part", "Example App"),
        ("ai_source_file_type.jpg", "AI-generated", None),
    ],
)
def test_labelled_files_declare_ai(name, declaration, generator):
    finding = read_provenance(CASES_DIRECTORY / name)
    assert (finding.declared_ai, finding.assessment, finding.note) == (
        True,
        "declared AI image",
        None,
    )
    assert (finding.facts["Declared as"], finding.generator) == (declaration, generator)


def test_a_credit_for_an_edit_is_not_called_generation():
    finding = read_provenance(encode_with_xmp(build_xmp('a:Credit="Edited with Google AI"')))
    assert (finding.declaration, finding.generator) == ("edited with generative AI", "Google AI")


@pytest.mark.parametrize("label", [1, 2, 3])
def test_chinas_label_is_read_in_each_form(label):
    fields = json.dumps({"Label": str(label), "ContentProducer": "001"})
    wrapped = json.dumps({"AIGC": fields})
    packet = build_xmp(elements=f"<a:AIGC>{fields}</a:AIGC>")
    use_tags = {"movflags": "use_metadata_tags"}
    for content in [
        encode_with_chunks({"AIGC": json.dumps({"Label": label})}),
        encode_with_exif(ImageDescription=wrapped),
        encode_with_exif(UserComment=b"ASCII\0\0\0" + fields.encode()),
        insert_segment(insert_segment(JPEG, 0xFE, wrapped.encode()), 0xFE, b"An encoder"),
        insert_segment(encode_with_xmp(packet), 0xE1, XMP_HEADER + build_xmp('a:Rating="5"')),
        encode_with_xmp(packet.replace(b'"Label"', b"&amp;quot;Label&amp;quot;"), "WEBP"),
        encode_with_xmp(
            build_xmp(elements=f'<a:AIGC><rdf:Description a:Label="{label}"/></a:AIGC>')
        ),
        encode_with_xmp(build_xmp(f'a:Label="{label}" a:ContentProducer="001"')),
        encode_video([IMAGE], metadata={"AIGC": fields}, container_options=use_tags),
        encode_video([IMAGE], "webm", metadata={"aigc": fields}),
    ]:
        finding = read_provenance(content)
        assert (finding.declared_ai, finding.is_ai_uncertain) == (True, label > 1)
        assert finding.declaration == ("possibly AI-generated" if label > 1 else "AI-generated")
