"""Posts to the batches of one epoch. Order and augmentation depend on the seed alone."""

import math
import random
from collections import Counter
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.utils.data import Dataset
from torchvision.transforms import v2

from gramufen.encoders.images import IMAGE_SIZE
from gramufen.inputs.images import load_image
from train.data.example import Example

AUGMENT: Callable[..., Tensor] = v2.Compose(
    [
        v2.Resize(IMAGE_SIZE),
        v2.RandomCrop(IMAGE_SIZE),
        v2.RandomHorizontalFlip(),
        v2.RandomVerticalFlip(),
        v2.RandomRotation(10),
        v2.ColorJitter(brightness=0.2, contrast=0.2, saturation=0.2),
        v2.PILToTensor(),
    ]
)


def draw_posts(posts: Sequence[Example], posts_per_image: int | None, seed: str) -> list[Example]:
    """The posts in random order, at most `posts_per_image` of each image.

    Batches are never grouped by image: the similarity loss needs different images side by side.
    """
    generator = random.Random(seed)
    drawn = []
    counts = Counter[str]()
    for post in generator.sample(posts, len(posts)):
        counts[post.group] += 1
        if not posts_per_image or counts[post.group] <= posts_per_image:
            drawn.append(post)
    generator.shuffle(drawn)  # Else the posts of popular images would all come first.
    return drawn


def split_batches(size: int, batch_size: int) -> list[list[int]]:
    """Positions in batches of nearly equal size, so that the last is never a single post."""
    return [part.tolist() for part in torch.arange(size).tensor_split(math.ceil(size / batch_size))]


class AugmentedImages(Dataset[Tensor]):
    """Each post's image, randomly edited, as (3, 224, 224) uint8."""

    def __init__(self, posts: Sequence[Example], seed: str) -> None:
        self.posts = posts
        self.seed = seed

    def __getitem__(self, index: int) -> Tensor:
        path = self.posts[index].image
        assert path
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(derive_torch_seed(f"{self.seed} {index}"))
            return AUGMENT(load_image(path))


def derive_torch_seed(seed: str) -> int:
    return random.Random(seed).getrandbits(63)
