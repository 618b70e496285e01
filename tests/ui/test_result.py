"""How results look in a browser. The scores, effects and findings here are synthetic."""

import random
import re
from dataclasses import dataclass, replace
from itertools import combinations
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from gramufen.classifier.calibration import ReliabilityBin
from gramufen.evidence.fact_checks.check import FactCheck
from gramufen.evidence.finding import Finding, NotSearched
from gramufen.evidence.image_search.match import Match
from gramufen.evidence.image_search.regions import Region
from gramufen.evidence.image_search.word_changes import WordChange
from gramufen.evidence.image_text import ImageText
from gramufen.explanation.effects import Phrase
from gramufen.messages import HEADLINES, INCOMPLETE_SEARCH_HEADLINE
from gramufen.ui import render
from gramufen.ui.check import Check, check_in_stages
from gramufen.ui.examples import AI_SOURCE_XMP
from tests.synthetic import encode_image, generate_scene
from tests.ui.actions import DESKTOP, PHONE, assert_on_first_screen, get_graph_words, show_check
from tests.ui.conftest import MARKUP

SENTENCE = (
    "Residents of the riverside district woke on Wednesday to find warm water streaming "
    "down the international motorway"
).split()
ARABIC = "سمكة قرش تسبح في شوارع المدينة بعد الفيضان الكبير".split()
CHINESE = "紧急 通知 专家 证实 这种 咖啡 有毒 请 马上 转发".split()


@dataclass(frozen=True)
class Weather(Finding):
    kind = "weather"
    title = "The weather that day"
    summary = "It did not rain. " * 30
    link = "https://weather.example/2019"


@pytest.fixture(scope="module")
def create_check(small_detector):
    def create(words=SENTENCE, image=None, phrase_length=1, **verdict_fields):
        post = small_detector.preprocess(" ".join(words), image)
        (verdict,) = small_detector.predict_batch([post])
        rng, words, phrases = random.Random(0), verdict.graph.words, []
        for start in range(0, len(words), phrase_length):
            part = words[start : start + phrase_length]
            phrases.append(Phrase(start, start + len(part), " ".join(part), rng.gauss(0, 0.03)))
        explanation = replace(small_detector.explain_post(post), phrases=phrases)
        return Check(
            small_detector,
            post,
            replace(verdict, **{"has_lean": True, "has_text_lean": True} | verdict_fields),
            explanation,
        )

    return create


def create_fact_check(rating="Pants on Fire", **fields):
    url = "https://desk.example/checks/shark"
    defaults = {"statement": "A shark swam down a motorway.", "stance": "asserts"}
    return FactCheck(
        "1", None, rating, "Our desk", "2020-05-06", url, similarity=0.9, **defaults | fields
    )


def create_match(number=0, **fields):
    date = f"201{9 - number}-01-01"
    return Match(id=f"{number}", label="fake", date=date, similarity=1, media_index=0, **fields)


def count_red_elements(page):
    return page.locator(".result").evaluate("""(result) => {
        const probe = result.appendChild(document.createElement('i'));
        probe.style.color = 'var(--fake)';
        const red = getComputedStyle(probe).color;
        const elements = result.querySelectorAll('.assessment, :is(.assessment, .evidence) *');
        return [...elements].map((element) => getComputedStyle(element))
            .filter((s) => [s.color, s.backgroundColor, s.borderTopColor].includes(red)).length;
    }""")


def test_the_headline_comes_with_the_claim_its_check_and_the_posts_words(page, create_check):
    check = create_check(findings=[create_fact_check(passage=MARKUP)])
    show_check(page, check)
    expect(page.locator(".result .headline")).to_have_text([HEADLINES["false claim"]])
    assessment = page.locator(".assessment")
    expect(assessment).to_contain_text("A shark swam down a motorway. (our summary)")
    expect(assessment).to_contain_text("Pants on Fire by Our desk, 2020-05-06")
    expect(assessment.locator("mark")).to_have_text(MARKUP)
    expect(assessment.get_by_role("link")).to_have_attribute("href", check.verdict.findings[0].url)
    expect(page.locator(".trust")).to_contain_text("go by the evidence above")
    assert count_red_elements(page) > 0


@pytest.mark.parametrize(
    ("fields", "assessment", "expected_text"),
    [
        ({"stance": "related"}, "related evidence", "which the post may not make"),
        ({"stance": "denies"}, "debunk", "The post denies"),
        ({"rating": "True"}, "true claim", "The post repeats"),
        ({"found_in": "reply"}, "related evidence", "A reply in the screenshot, not the post,"),
        ({"time_sensitive": True}, "related evidence", "can change with time"),
        ({"is_superseded": True}, "related evidence", "takes precedence"),
        ({"stance": "related", "statement": None}, "related evidence", "follow the link"),
    ],
)
def test_a_check_that_is_no_objection_is_never_red(
    page, create_check, fields, assessment, expected_text
):
    show_check(page, create_check(findings=[create_fact_check(**fields)] * 2))
    expect(page.locator(".result .headline")).to_have_text([HEADLINES[assessment]])
    expect(page.locator(".assessment")).to_contain_text(expected_text)
    assert count_red_elements(page) == 0


@pytest.mark.parametrize("gap", [NotSearched("Offline."), ImageText(None, None, False, True)])
def test_an_incomplete_search_reports_no_absence(page, create_check, monkeypatch, gap):
    coverage = SimpleNamespace(summary="12 fact checks.")
    monkeypatch.setattr(render, "compute_coverage", lambda archives: coverage)
    show_check(page, create_check(findings=[]))
    expect(page.locator(".assessment")).to_contain_text("no fact check. Searched 12 fact checks.")
    show_check(page, create_check(findings=[gap]))
    expect(page.locator(".result .headline")).to_have_text(INCOMPLETE_SEARCH_HEADLINE)
    expect(page.locator(".search-gap")).to_be_visible()
    expect(page.locator(".result")).not_to_contain_text("no fact check")


def test_rich_evidence_keeps_the_graph_and_every_objection_on_the_first_screen(page, create_check):
    check = create_check(image=encode_image(generate_scene(1), "JPEG", xmp=AI_SOURCE_XMP.encode()))
    findings = [
        *[create_fact_check(stance="related")] * 2,
        create_fact_check(passage=" ".join(SENTENCE)),
        *map(create_match, range(6)),
        check.verdict.provenance,
        Weather(),
        NotSearched("Offline."),
    ]
    show_check(page, replace(check, verdict=replace(check.verdict, findings=findings)))
    assert_on_first_screen(page)
    expect(page.locator(".assessment mark")).to_be_visible()
    expect(page.locator(".warning")).to_contain_text(
        [HEADLINES["false image"], "file declares: AI"]
    )
    page.get_by_role("button", name="11 more findings below").click()
    expect(page.locator(".evidence h2")).to_be_in_viewport()
    expect(page.locator(".evidence")).to_contain_text("Earliest known use: 2014")
    expect(page.locator("[data-kind=weather] a")).to_have_attribute("href", Weather.link)


def test_an_altered_image_shows_its_changed_words_and_region(page, create_check):
    match = replace(
        create_match(),
        label="real",
        word_changes=[WordChange("3", "340", "closed for", "days")],
        changed_regions=[Region(0.5, 0.25, 0.75, 1.0)],
    )
    show_check(page, create_check(image=generate_scene(1), findings=[match]))
    expect(page.locator(".result .headline")).to_have_text(HEADLINES["altered image"])
    expect(page.locator(".assessment del")).to_have_text("archived: 3")
    expect(page.locator(".assessment ins")).to_have_text("this post: 340")
    image, region = (page.locator(f".outlined {s}").bounding_box() for s in ("img", ".region"))
    assert region["x"] == pytest.approx(image["x"] + image["width"] / 2, abs=1)
    assert region["height"] == pytest.approx(image["height"] * 0.75, abs=1)


def test_an_inconclusive_match_is_not_red(page, create_check):
    match = create_match(is_conclusive=False)
    show_check(page, create_check(image=generate_scene(1), findings=[match]))
    expect(page.locator(".result .headline")).to_have_text(HEADLINES["related evidence"])
    assert count_red_elements(page) == 0


def test_the_prediction_has_one_number_one_phrase_and_one_trust_line(page, create_check):
    record = ReliabilityBin(low=0.8, high=0.9, posts=412, share_fake=0.83)
    scores = {"p_fake": 0.86, "p_fake_text": 0.86, "agreement": 0.59, "record": record}
    show_check(
        page, create_check(**scores, label="unsure", unsure_because="weak evidence", notes=[])
    )
    expect(page.locator(".lean")).to_have_text("Leans fake 86% fake")
    expect(page.locator(".trust")).to_contain_text("right 83% of the time")
    text = page.locator(".prediction").inner_text()
    assert set(re.findall(r"\d+%", text)) == {"86%", "83%"} and "unsure" not in text


def test_a_text_too_short_to_judge_gets_no_lean(page, small_detector):
    *_, check = check_in_stages(small_detector, "shark", None)
    show_check(page, check)
    expect(page.locator(".lean")).to_have_text("The model cannot judge this post")
    expect(page.locator(".notes")).to_contain_text("too short")
    assert not re.search("%|toward", page.locator(".result").inner_text())


def test_hovering_over_a_word_or_focusing_it_highlights_its_neighbors(page, create_check):
    check = create_check()
    show_check(page, check)
    words, nodes = check.verdict.graph.words, page.locator(".graph:visible .node")
    nodes.nth(7).locator(".disc").hover(force=True)
    expect(page.locator(".highlighted .word")).to_have_text(words[4:11])
    expect(page.locator(".edges .highlighted")).to_have_count(6)
    expect(nodes.first).to_have_css("opacity", "0.22")
    expect(nodes.nth(4)).to_have_css("opacity", "1")
    effect = nodes.nth(7).locator(".effect")
    expect(effect).to_be_visible()
    shown = float(effect.text_content().replace("−", "-"))
    assert shown == pytest.approx(100 * check.explanation.phrases[7].effect, abs=0.05)

    page.mouse.move(0, 0)
    expect(page.locator(".highlighted")).to_have_count(0)
    nodes.first.focus()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".highlighted .word")).to_have_text(words[:5])


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_graph_is_legible_from_3_to_150_words(page, create_check, screen):
    page.set_viewport_size(screen["viewport"])
    for words in SENTENCE[:3], (SENTENCE * 9)[:150], ARABIC * 4, CHINESE * 4:
        check = create_check(words)
        show_check(page, check)
        boxes = get_graph_words(page).evaluate_all(
            "words => words.map(word => word.getBoundingClientRect().toJSON())"
        )
        assert len(boxes) == len(check.verdict.graph.words)
        scale = page.locator(".graph:visible").evaluate("graph => graph.getScreenCTM().a")
        assert 15 * scale >= 13
        for box in boxes:
            assert 0 <= box["left"] < box["right"] <= screen["viewport"]["width"]
        for a, b in combinations(boxes, 2):
            beside = a["right"] <= b["left"] or b["right"] <= a["left"]
            assert beside or a["bottom"] - 4 <= b["top"] or b["bottom"] - 4 <= a["top"]
        assert (boxes[1]["x"] < boxes[0]["x"]) == (words[0] in ARABIC)


def test_a_phrase_has_one_band_and_one_figure(page, create_check):
    check = create_check((SENTENCE * 9)[:150], phrase_length=5)
    show_check(page, check)
    assert 100 < page.locator(".graph.wide .band").count() <= 30 * 4  # None between rows.
    figures = page.locator(".graph.wide .node:has(.effect:visible)").all()
    indexes = [int(node.get_attribute("data-index")) for node in figures]
    assert indexes and all(index % 5 == 0 for index in indexes)
    strongest = max(check.explanation.phrases, key=lambda phrase: abs(phrase.effect))
    expect(page.locator(".top-phrases bdi").first).to_have_text(strongest.text)


def test_the_heatmap_is_shown_only_if_faithful_as_one_smooth_overlay(page, create_check):
    check = create_check(image=generate_scene(1))
    corner = [[0.1 if row == column == 0 else 0.0 for column in range(4)] for row in range(4)]
    explanation = replace(check.explanation, region_effects=corner, is_map_faithful=False)
    show_check(page, replace(check, explanation=explanation))
    expect(page.locator(".heatmap")).to_have_count(0)
    show_check(page, replace(check, explanation=replace(explanation, is_map_faithful=True)))
    assert not re.search(r"\d", page.locator(".heatmap").inner_text())
    opacities = page.locator(".overlay").evaluate("""async (map) => {
        await map.decode();
        const context = new OffscreenCanvas(100, 100).getContext('2d');
        context.drawImage(map, 0, 0, 100, 100);
        return [...context.getImageData(0, 10, 100, 1).data].filter((_, i) => i % 4 === 3);
    }""")
    assert opacities[10] > 150 and opacities[90] == 0
    assert max(abs(a - b) for a, b in zip(opacities, opacities[1:], strict=False)) < 20


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_stands_out_from_its_card(open_page, create_check, scheme):
    def compute_luminance(color):
        channels = [(int(value) / 255) ** 2.2 for value in re.findall(r"\d+", color)[:3]]
        return 0.2126 * channels[0] + 0.7152 * channels[1] + 0.0722 * channels[2]

    page = open_page(color_scheme=scheme)
    show_check(page, create_check(p_fake=0.8, findings=[Weather()]))
    card = compute_luminance(
        page.locator(".explanation").evaluate("e => getComputedStyle(e).backgroundColor")
    )
    assert (card < 0.5) == (scheme == "dark")
    colors = page.locator(".result .card :is(p, a, span, h2, h3, .word)").evaluate_all(
        "all => all.map(e => getComputedStyle(e)[e instanceof SVGElement ? 'fill' : 'color'])"
    )
    for color in set(colors):
        darker, lighter = sorted([card, compute_luminance(color)])
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, color
