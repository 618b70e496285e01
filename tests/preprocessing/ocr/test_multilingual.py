from difflib import SequenceMatcher

import pytest
from PIL import features

from gramufen.inputs.images import load_image
from gramufen.preprocessing.media import preprocess_image
from gramufen.preprocessing.ocr.tesseract import TesseractRecognizer
from tests import screenshots
from tests.preprocessing.test_media import CASES, TEXT, render_text

requires_shaping = pytest.mark.skipif(not features.check("raqm"), reason="Pillow lacks Raqm")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("script_ar.png", "البلدية ستقطع المياه عن المدينة كلها لمدة ثلاثة أسابيع"),
        ("script_hi.png", "नगर निगम अगले महीने से पूरे शहर का पानी तीन हफ्ते के लिए बंद कर देगा"),
        ("script_ko.png", "다음 달부터 도시 전체의 수돗물이 삼 주 동안 끊긴다고 합니다"),
        ("script_ru.png", "В следующем месяце в городе полностью отключат воду на три недели"),
    ],
)
def test_post_in_another_script_is_read(name, expected):
    ocr = preprocess_image(CASES / name).ocr
    assert SequenceMatcher(None, ocr.post_text, expected).ratio() > 0.96  # One wrong character.
    assert ocr.search_text == ocr.post_text and not ocr.has_unread_text


@pytest.mark.parametrize(
    "text",
    [
        "Новая вакцина Pfizer не меняет гены человека",
        "СРОЧНО В МОСКВЕ ЗАКРЫТА ОСТАНОВКА МЕТРО",
        "Воду з крана отруєно, її не можна пити сьогодні",
        "Το νερό της βρύσης είναι δηλητηριασμένο.",
        "Máy bay bị mất tích đã hạ cánh an toàn tại sân bay",
        pytest.param("آب شهر از فردا برای چند روز قطع خواهد شد", marks=requires_shaping),
        pytest.param("The old sign says الطريق مغلق since Monday", marks=requires_shaping),
        pytest.param("החברה Google תסגור 20 משרדים השנה", marks=requires_shaping),
    ],
)
def test_script_is_detected_and_latin_words_are_kept(text, capfd):
    assert preprocess_image(render_text(text)).ocr.text == text
    assert capfd.readouterr() == ("", "")


def test_two_scripts_in_one_image_are_read():
    texts = ["Вода из крана отравлена, не пейте сегодня.", "Το νερό της βρύσης είναι μολυσμένο."]
    image = render_text("\n\n\n".join(texts), (900, 300))
    assert preprocess_image(image).ocr.text.splitlines() == texts


def test_cyrillic_caption_on_photo_is_read(photos):
    text = "КОФЕ ЗАПРЕТЯТ СО СЛЕДУЮЩЕЙ НЕДЕЛИ"
    meme = screenshots.render_meme(text, load_image(photos / "coffee.png"))
    assert preprocess_image(meme).ocr.post_text == text


@pytest.mark.parametrize(
    "text", ["წყალი მოწამლულია და არავინ უნდა დალიოს", "Քաղաքի ջուրը վաղվանից անջատվելու է"]
)
def test_unsupported_script_is_reported_and_not_guessed(text):
    ocr = preprocess_image(render_text(text)).ocr
    assert (ocr.text, ocr.has_unread_text) == (None, True)


def test_latin_screenshot_has_no_second_pass(monkeypatch):
    monkeypatch.setattr(TesseractRecognizer, "recognize", lambda *_: pytest.fail("Tesseract ran"))
    assert preprocess_image(screenshots.render_screenshot(2, TEXT)).ocr.post_text == TEXT
