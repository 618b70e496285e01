from itertools import combinations, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gramufen.explanation.effects import Phrase
from gramufen.model.graph import WordGraph
from gramufen.ui.word_graph import MAX_WORD_COUNT, draw_graph, estimate_label_width

WORDS = ["a", "of", "storm", "internationalisation" * 3, "学校", "中华人民共和国", "😀", "👨‍👩‍👧"]
ARABIC = ["nasa", "سمكة", "قرش", "تسبح", "في", "شوارع", "المدينة"]


def create_phrases(effects):
    return [Phrase(index, index + 1, "", effect) for index, effect in enumerate(effects)]


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.sampled_from(WORDS), st.floats(-0.3, 0.3)), min_size=1, max_size=40),
    st.sampled_from([340, 720]),
)
def test_words_stay_apart_in_reading_order_inside_the_drawing(scored, width):
    words, effects = map(list, zip(*scored, strict=True))
    drawing = draw_graph(WordGraph(words, 4), create_phrases(effects), width)
    assert [node.word for node in drawing.nodes] == words
    for node in drawing.nodes:
        half = estimate_label_width(node.label) / 2
        assert 0 <= node.x - half < node.x + half <= width
        assert 0 < node.y < drawing.height
    for a, b in pairwise(drawing.nodes):
        assert b.x > a.x if a.row == b.row else b.y > a.y
    for a, b in combinations(drawing.nodes, 2):
        assert abs(complex(a.x - b.x, a.y - b.y)) > a.radius + b.radius
        if (a.row, a.is_above) == (b.row, b.is_above):
            assert b.x - a.x > (estimate_label_width(a.label) + estimate_label_width(b.label)) / 2


def test_arabic_runs_from_the_right_even_after_a_latin_name():
    nodes = draw_graph(WordGraph(ARABIC, 4), [], 720).nodes
    assert all(b.x < a.x for a, b in pairwise(nodes))


@pytest.mark.parametrize("window", [1, 2, 4])
def test_each_edge_of_the_model_is_drawn_once(window):
    graph = WordGraph(["storm"] * 30, window)
    edges = draw_graph(graph, [], 340).edges
    assert sorted((edge.first, edge.second) for edge in edges) == [
        (a, b) for a, b in graph.edges if a < b
    ]


def test_a_disc_grows_with_its_effect_and_noise_stays_small():
    def compute_radii(effects):
        drawing = draw_graph(WordGraph(list("abc"), 4), create_phrases(effects), 600)
        return [node.radius for node in drawing.nodes]

    zero, medium, large = compute_radii([0, -0.05, 0.2])
    assert zero < medium < large
    assert max(compute_radii([0, -0.0005, 0.002])) < medium


def test_only_the_start_of_a_very_long_post_is_drawn():
    assert len(draw_graph(WordGraph(["a"] * 15_000, 4), [], 720).nodes) == MAX_WORD_COUNT
