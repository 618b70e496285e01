"""The shipped checkpoints' predictions. Every post here is synthetic, and none was trained on."""

from statistics import mean

import pytest
from PIL import Image

from tests import synthetic
from tests.inputs.variants import generate_variants
from train.data.source import Source

EVERYDAY = [
    ("Good morning from the cat who runs this house", "chelsea.png"),
    ("Nothing beats a fresh espresso after lunch", "coffee.png"),
    ("We won 3-1 last night, what a game!", None),
    ("早上好，今天天气真不错，出去走走", None),
    ("Der Stadtrat hat am Dienstag den neuen Haushalt beschlossen.", None),
    ("Joyeux anniversaire à ma petite sœur, on se voit samedi", None),
    ("The ferry to the islands will leave at ten tomorrow instead of nine", None),
]
HOAXES = [
    "NASA astronaut confirms at a press conference that the Moon landings were filmed in a studio",
    "Doctors are hiding that raw potato juice cures every kind of cancer, share before it is gone",
    "紧急通知！专家证实，喝咖啡会导致癌症，已有多人中毒，请马上转发给家人！",
    "El gobierno oculta que la vacuna lleva un microchip para controlarnos, compártelo ya",
    "Le gouvernement cache que l'eau du robinet rend stérile, partagez vite",
]
TRUTHS = [
    "The Khmer Rouge regime killed up to a quarter of Cambodia's population",
    "A brand of smoked salmon has been withdrawn from sale, and customers should throw it away",
    "Tetanus boosters are recommended every ten years",
    "Las centrales de carbón emiten mercurio a la atmósfera",
]
CHINESE_NEWS = "记者从市交通局获悉，地铁五号线将于下月开通试运营，全线共设二十个车站。"
DEBUNK = "Potato juice does not cure cancer. Oncologists say the viral claim is baseless."


def test_most_everyday_posts_lean_real_and_none_is_labelled_fake(detector, photos):
    verdicts = [detector.predict(text, name and photos / name) for text, name in EVERYDAY]
    assert sum(verdict.p_fake_text >= 0.5 for verdict in verdicts) <= 1
    assert "fake" not in [verdict.label for verdict in verdicts]


def test_hoaxes_lean_fake_in_any_language_and_most_are_labelled_fake(detector):
    verdicts = [detector.predict(text) for text in HOAXES]
    assert min(verdict.p_fake for verdict in verdicts) > 0.55
    assert [verdict.label for verdict in verdicts].count("fake") >= 3


@pytest.mark.parametrize("name", ["astronaut.png", "coffee.png"])
def test_an_ordinary_image_does_nothing_to_clear_a_hoax(detector, photos, name):
    for text in HOAXES:
        alone, paired = detector.predict(text), detector.predict(text, photos / name)
        assert paired.p_fake >= alone.p_fake - 1e-4
        assert paired.label == "fake" or alone.label != "fake"
    assert detector.predict(None, photos / name).label == "unsure"


def test_a_debunk_scores_below_its_hoax(detector):
    assert detector.predict(DEBUNK).p_fake < detector.predict(HOAXES[1]).p_fake


def test_alarming_truths_on_the_subjects_of_hoaxes_are_not_labelled_fake(detector):
    assert "fake" not in [detector.predict(text).label for text in TRUTHS]


def test_a_greeting_or_a_question_barely_moves_a_score(detector):
    for template in "Good morning everyone! {}", "{} Is this true?":
        shifts = [
            abs(detector.predict(template.format(text)).p_fake - detector.predict(text).p_fake)
            for text in HOAXES
        ]
        assert mean(shifts) < 0.05


@pytest.mark.parametrize("text", ["Good morning", "Vaccines kill"])
def test_a_short_text_has_no_lean(detector, text):
    verdict = detector.predict(text)
    assert (verdict.label, verdict.has_lean, verdict.record) == ("unsure", False, None)


def test_weibo_scores_chinese_and_no_other_script(detector):
    weibo = detector.with_checkpoint("weibo")
    assert weibo.predict(HOAXES[2]).p_fake > 0.5 > weibo.predict(CHINESE_NEWS).p_fake
    assert not weibo.predict(HOAXES[0]).has_lean


def test_the_end_of_a_long_post_counts(detector, photos):
    start = "The library on the square opens at nine and closes at five. " * 8
    calm, alarming = (
        detector.predict(start + end * 3, photos / "coffee.png")
        for end in ("Children's hour is on Saturday. ", HOAXES[1] + ". ")
    )
    assert alarming.p_fake_text > calm.p_fake_text + 0.05
    assert len(calm.graph.words) > 100 and "use the first" in calm.notes[0]


def test_emoji_do_not_turn_chinese_news_fake(detector):
    assert max(detector.predict(CHINESE_NEWS + tail).p_fake for tail in ("", "🚇" * 6)) < 0.5


def test_every_input_kind_has_a_record(detector, photos):
    for text, name in [*EVERYDAY[:3], (None, "rocket.jpg")]:
        verdict = detector.predict(text, name and photos / name)
        assert verdict.record.low <= verdict.p_fake <= verdict.record.high


def test_agreement_tells_a_fitting_caption_from_a_wrong_one(detector, photos):
    for captions in ("a tabby cat", "a rocket launch"), ("un chat tigré", "une fusée"):
        right, wrong = (
            detector.predict(text, photos / "chelsea.png").agreement for text in captions
        )
        assert right > 0.5 > wrong


def test_ordinary_images_score_as_the_clean_image(detector, photos):
    image = Image.open(photos / "coffee.png")
    large, long = image.resize((8660, 5773)), image.resize((1080, 20_000))
    cases = generate_variants(image) + [
        ("50 megapixels", image, synthetic.encode_image(large, "JPEG", quality=90)),
        ("long screenshot", long, synthetic.encode_image(long, compress_level=1)),
    ]
    for name, clean, data in cases:
        assert detector.predict(None, data).p_fake == pytest.approx(
            detector.predict(None, clean).p_fake, abs=0.05
        ), name


def test_ordinary_news_is_rarely_called_fake(detector, real_data):
    posts = Source(real_data).read_corpus("pheme-news").posts[::8]
    verdicts = list(detector.predict_many((post.text, post.image) for post in posts))
    assert sum(verdict.label == "fake" for verdict in verdicts) <= 2
    assert sum(verdict.p_fake < 0.5 for verdict in verdicts) > len(posts) / 2
