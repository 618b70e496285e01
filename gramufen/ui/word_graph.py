"""The word graph's layout: node positions and edge paths, which a template renders as SVG.

Words alternate between two lanes of a row, in reading order. Edges run between the lanes and
labels lie outside them, so that no edge crosses a label at any text length.
"""

import math
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import networkx as nx

from gramufen.explanation.effects import Phrase
from gramufen.model.graph import WordGraph

MAX_WORD_COUNT = 400
MAX_LABEL_LENGTH = 18  # In widths of a Latin letter.
MIN_EFFECT_SCALE = 0.02  # Discs are scaled to at least this effect, so that noise stays small.

# In the drawing's units, which are about a pixel each:
LETTER_WIDTH = 8.2
LABEL_GAP = 16
MARGIN = 20  # At each side, for the edges that continue on the next row.
ROW_HEIGHT = 122
LANE_OFFSET = 21  # From a row's middle to the words above and below it.
MIN_STEP, MAX_STEP = 34, 84  # From one word to the next, along the row.
MIN_RADIUS, MAX_RADIUS = 4.5, 17
ARROWHEAD = (4.5, -3 + 3.2j, -3 - 3.2j)
EDGE_WEIGHT = 0.0012  # Of a graph edge's spring. The spring to a node's anchor has weight 1.

Point = tuple[float, float]


class Node(NamedTuple):
    word: str
    label: str
    x: float
    y: float
    row: int
    is_above: bool  # Whether it lies in its row's upper lane.
    radius: float
    phrase: Phrase | None  # The word itself, unless the post is long.
    strength: float  # Of its phrase: 0 to 1, relative to the max_effect effect.


class Edge(NamedTuple):
    first: int
    second: int
    path: str


class Drawing(NamedTuple):
    nodes: list[Node]
    edges: list[Edge]
    arrows: str  # One SVG path, with an arrowhead between each word and the next.
    width: float
    height: float
    is_right_to_left: bool


def draw_responsive_graphs(graph: WordGraph, phrases: Sequence[Phrase]) -> dict[str, Drawing]:
    """Draw for a desktop and for a phone. A short text is drawn narrower, and so scales larger."""
    wide = 600 if len(graph.words) <= 24 else 720
    return {"wide": draw_graph(graph, phrases, wide), "narrow": draw_graph(graph, phrases, 340)}


def draw_graph(graph: WordGraph, phrases: Sequence[Phrase], width: float) -> Drawing:
    """`phrases` cover the words, or are empty while the effects are not yet known."""
    words = graph.words[:MAX_WORD_COUNT]
    labels = [_truncate_label(word) for word in words]
    pairs = [(a, b) for a, b in WordGraph(words, graph.window).edges if a < b]
    network = nx.Graph(pairs)
    network.add_nodes_from(range(len(words)))
    phrase_by_index = {
        index: phrase for phrase in phrases for index in range(phrase.start, phrase.stop)
    }
    max_effect = max([MIN_EFFECT_SCALE, *(abs(phrase.effect) for phrase in phrases)])
    is_mirrored = is_right_to_left(words)

    nodes = []
    rows = _compute_rows([estimate_label_width(label) for label in labels], width - 2 * MARGIN)
    for row, offsets in enumerate(rows):
        upper_lane = list(offsets)[::2]
        positions = {
            index: (
                MARGIN + x,
                ROW_HEIGHT * (row + 0.5) + (-LANE_OFFSET if index in upper_lane else LANE_OFFSET),
            )
            for index, x in offsets.items()
        }
        for index, (x, y) in _apply_spring_layout(network, positions).items():
            phrase = phrase_by_index.get(index)
            strength = abs(phrase.effect) / max_effect if phrase else 0.0
            has_disc = phrase is not None and phrase.start == index
            nodes.append(
                Node(
                    word=words[index],
                    label=labels[index],
                    x=round(width - x if is_mirrored else x, 1),
                    y=round(y, 1),
                    row=row,
                    is_above=index in upper_lane,
                    radius=_compute_radius(strength) if has_disc else MIN_RADIUS,
                    phrase=phrase,
                    strength=strength,
                )
            )
    row_start, row_end = (width, 0.0) if is_mirrored else (0.0, width)
    pairs.sort(key=lambda pair: pair[0] - pair[1])  # The shortest are drawn last, on top.
    edges = [Edge(a, b, _build_edge_path(nodes[a], nodes[b], row_start, row_end)) for a, b in pairs]
    arrows = "".join(_build_arrowhead(a, b, is_mirrored) for a, b in pairwise(nodes))
    return Drawing(nodes, edges, arrows, width, ROW_HEIGHT * len(rows), is_mirrored)


def is_right_to_left(words: Sequence[str]) -> bool:
    """Decide by the majority of letters, so that an Arabic post may begin with a Latin name."""
    directions = [unicodedata.bidirectional(letter) for word in words for letter in word]
    return directions.count("R") + directions.count("AL") > directions.count("L")


def estimate_label_width(label: str) -> float:
    if "\u200d" in label and not label[0].isalpha():  # Several emoji, drawn as one.
        return 2.4 * LETTER_WIDTH
    return LETTER_WIDTH * sum(map(_estimate_letter_width, label))


def _estimate_letter_width(letter: str) -> float:
    if unicodedata.category(letter) in ("Mn", "Cf"):
        return 0
    if unicodedata.east_asian_width(letter) in "WF":
        return 1.9
    return 1.5 if letter in "mwжшщмю" else 1


def _truncate_label(word: str) -> str:
    label = word[: 2 * MAX_LABEL_LENGTH]
    while estimate_label_width(label) > MAX_LABEL_LENGTH * LETTER_WIDTH:
        label = label[:-2] + "…"
    return label


def _compute_radius(strength: float) -> float:
    """A disc's area grows with its word's effect."""
    area = MIN_RADIUS**2 + strength * (MAX_RADIUS**2 - MIN_RADIUS**2)
    return round(math.sqrt(area), 1)


def _compute_rows(widths: Sequence[float], row_width: float) -> list[dict[int, float]]:
    """Return each row's x offsets by word index, using the fewest and most even rows."""
    row_count = len(_pack_rows(widths, row_width))
    min_width = row_width
    while len(_pack_rows(widths, min_width - MIN_STEP)) == row_count and min_width > row_width / 2:
        min_width -= MIN_STEP
    return [_justify_row(row, widths, row_width) for row in _pack_rows(widths, min_width)]


def _pack_rows(widths: Sequence[float], row_width: float) -> list[dict[int, float]]:
    """Pack words greedily, keeping each label clear of the previous label in its lane."""
    rows: list[dict[int, float]] = [{}]
    for index, width in enumerate(widths):
        row = rows[-1]
        start = x = max(width / 2, MAX_RADIUS)
        if index - 1 in row:
            x = max(x, row[index - 1] + MIN_STEP)
        if index - 2 in row:
            x = max(x, row[index - 2] + (widths[index - 2] + width) / 2 + LABEL_GAP)
        if row and x + start > row_width:
            rows.append({index: start})
        else:
            row[index] = x
    return rows


def _justify_row(
    row: dict[int, float], widths: Sequence[float], row_width: float
) -> dict[int, float]:
    """Distribute the unused width among the steps, and center the row."""
    used_width = max(x + max(widths[index] / 2, MAX_RADIUS) for index, x in row.items())
    steps = len(row) - 1
    extra = min((row_width - used_width) / max(steps, 1), MAX_STEP - MIN_STEP)
    indent = (row_width - used_width - extra * steps) / 2
    return {index: indent + x + extra * step for step, (index, x) in enumerate(row.items())}


def _apply_spring_layout(network: nx.Graph, positions: dict[int, Point]) -> dict[int, Point]:
    """Lay out one row with springs along its edges, and from each node to a fixed anchor."""
    springs = nx.Graph()
    springs.add_edges_from(network.subgraph(positions).edges, weight=EDGE_WEIGHT)
    anchors = {("anchor", index): position for index, position in positions.items()}
    springs.add_edges_from(zip(positions, anchors, strict=True), weight=1)
    start = {index: (x + 1, y + 1) for index, (x, y) in positions.items()}
    layout = nx.spring_layout(
        springs, k=0.5, pos=start | anchors, fixed=list(anchors), iterations=80, seed=0
    )
    return {index: (float(layout[index][0]), float(layout[index][1])) for index in positions}


def _build_edge_path(a: Node, b: Node, row_start: float, row_end: float) -> str:
    if a.row == b.row:
        return f"M{a.x} {a.y}L{b.x} {b.y}"
    # Out at the end of the row, back between the rows, and in at the start of the next.
    inward = math.copysign(MARGIN, row_start - row_end)
    out, back = row_end + inward / 4, row_start - inward / 4
    leaving, between, entering = (
        ROW_HEIGHT * (a.row + 0.5),
        ROW_HEIGHT * b.row,
        ROW_HEIGHT * (b.row + 0.5),
    )
    turn = between - MARGIN
    return (
        f"M{a.x} {a.y}Q{out} {leaving} {out} {turn}Q{out} {between} {out + inward} {between}"
        f"H{back - inward}Q{back} {between} {back} {between + MARGIN}"
        f"Q{back} {entering} {b.x} {b.y}"
    )


def _build_arrowhead(a: Node, b: Node, is_mirrored: bool) -> str:
    """A triangle halfway between two discs. Points are complex numbers, for rotation."""
    if a.row == b.row:
        start, end = complex(a.x, a.y), complex(b.x, b.y)
        heading = (end - start) / abs(end - start)
        center = (start + a.radius * heading + end - b.radius * heading) / 2
    else:
        heading = complex(1 if is_mirrored else -1)
        center = complex((a.x + b.x) / 2, ROW_HEIGHT * b.row)
    corners = [center + heading * corner for corner in ARROWHEAD]
    return "M" + "L".join(f"{corner.real:.1f} {corner.imag:.1f}" for corner in corners) + "Z"
