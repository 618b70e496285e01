import torch
from hypothesis import given
from hypothesis import strategies as st

from gramufen.model.graph import WordGraph, build_window_edges


def test_one_word_has_its_self_loop():
    assert WordGraph(["alone"], 4).edges == [(0, 0)]


def test_two_words_are_linked_both_ways():
    assert WordGraph(["two", "words"], 4).edges == [(0, 0), (0, 1), (1, 0), (1, 1)]


def test_six_words_with_a_repeat():
    graph = WordGraph(["the", "cat", "sat", "on", "the", "mat"], 4)
    neighbours = ["0123", "01234", "012345", "012345", "12345", "2345"]
    assert graph.edges == [(a, int(b)) for a, linked in enumerate(neighbours) for b in linked]


@given(st.lists(st.integers(1, 12), min_size=1, max_size=5), st.integers(1, 8))
def test_edges_join_near_words_of_one_post_only(lengths, window):
    batch = torch.repeat_interleave(torch.tensor(lengths)).tolist()
    nodes = range(len(batch))
    expected = [
        [a, b] for a in nodes for b in nodes if batch[a] == batch[b] and abs(a - b) < window
    ]
    assert build_window_edges(torch.tensor(batch), window).T.tolist() == expected
