"""Rectangles in pixel coordinates."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import cv2
import numpy as np


class Box(NamedTuple):
    """An axis-aligned rectangle."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def aspect_ratio(self) -> float:
        return self.width / max(1, self.height)

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    def contains_center(self, other: "Box") -> bool:
        return self.left < other.x < self.right and self.top < other.y < self.bottom

    def overlaps_horizontally(self, other: "Box") -> bool:
        return self.left < other.right and other.left < self.right

    def union(self, other: "Box") -> "Box":
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def scale(self, factor: float) -> "Box":
        return Box(*(round(edge * factor) for edge in self))

    def to_slices(self, margin: int = 0) -> tuple[slice, slice]:
        """The row and column slices of the box, grown by `margin` on each side."""
        rows = slice(max(0, self.top - margin), self.bottom + margin)
        columns = slice(max(0, self.left - margin), self.right + margin)
        return rows, columns


@dataclass(frozen=True)
class Region:
    """A rectangle around one text line, rotated by `angle` degrees about its center (x, y)."""

    x: float
    y: float
    width: float
    height: float
    angle: float = 0

    @classmethod
    def from_box(cls, box: Box) -> "Region":
        return cls(box.x, box.y, box.width, box.height)

    @property
    def box(self) -> Box:
        """The rectangle before its rotation."""
        half_width, half_height = self.width / 2, self.height / 2
        edges = self.x - half_width, self.y - half_height, self.x + half_width, self.y + half_height
        return Box(*(max(0, round(edge)) for edge in edges))

    @property
    def aspect_ratio(self) -> float:
        return self.width / self.height

    def translate(self, x: float, y: float) -> "Region":
        return replace(self, x=self.x + x, y=self.y + y)

    def crop(self, pixels: np.ndarray) -> np.ndarray:
        """The region's part of `pixels`, rotated to horizontal."""
        size = max(1, round(self.width)), max(1, round(self.height))
        transform = cv2.getRotationMatrix2D((self.x, self.y), self.angle, 1)
        transform[:, 2] += round(size[0] / 2 - self.x), round(size[1] / 2 - self.y)
        return cv2.warpAffine(pixels, transform, size, borderMode=cv2.BORDER_REPLICATE)


class HasBox(Protocol):
    @property
    def box(self) -> Box: ...


def group_rows[T: HasBox](items: Iterable[T]) -> list[list[T]]:
    """Group `items` by their vertical centers: rows from the top, each sorted from the left."""
    rows: list[list[T]] = []
    for item in sorted(items, key=lambda item: item.box.y):
        first = rows[-1][0].box if rows else None
        if first and abs(item.box.y - first.y) < 0.4 * min(item.box.height, first.height):
            rows[-1].append(item)
        else:
            rows.append([item])
    return [sorted(row, key=lambda item: item.box.left) for row in rows]
