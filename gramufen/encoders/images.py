"""Encodes images as feature vectors, for both training and serving."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from threading import Lock

import torch
import torch.nn.functional as F
from cachetools import LRUCache
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor, nn

from gramufen.encoders.batching import IMAGE_BATCH_SIZE, scale_batch_size
from gramufen.encoders.captions import CaptionEncoder, has_text_tower
from gramufen.encoders.loading import find_pretrained, read_transformer
from gramufen.inputs.decoded_image import DecodedImage
from gramufen.model.config import Backbone
from gramufen.runtime.network import Network, Pretrained, translate_load_errors
from gramufen.runtime.reference import Runner

IMAGE_SIZE = 224
GREY_LEVEL = 128
REGISTER_WEIGHT_RATIO = 15  # To the median cell's weight. Seven of SigLIP 2's cells exceed it.
POOLING_CACHE_SIZE = 16  # Images. An entry takes up to 2 MB.
RESNET_SIZES = {
    "resnet18": 512,
    "resnet34": 512,
    "resnet50": 2048,
    "resnet101": 2048,
    "resnet152": 2048,
}
# A config omits values that equal transformers' defaults.
SIGLIP_DEFAULTS = {"hidden_size": 768, "image_size": 224, "patch_size": 16}


class ImageBackbone(Network):
    """Pixels (images, 3, 224, 224), uint8, to features (images, poolings, size).

    The network encodes each cell of a square grid, and pools the cells into one vector. The mask
    `keep` (images, poolings, cells) requests several poolings from one pass, each over the cells
    where it is 1.
    """

    size: int
    grid: int  # Cells along each side.
    reads = "photos"
    free_axes = ((0,), (0, 1))

    def prepare(self, image: Image.Image) -> Tensor:
        """Crop and resize `image` to the network's input: (3, 224, 224) uint8."""
        resized = image.resize(
            (IMAGE_SIZE, IMAGE_SIZE), Image.Resampling.BILINEAR, self.get_crop_box(image)
        )
        pixels = torch.frombuffer(bytearray(resized.tobytes()), dtype=torch.uint8)
        return pixels.view(IMAGE_SIZE, IMAGE_SIZE, 3).permute(2, 0, 1)

    def get_crop_box(self, image: Image.Image) -> tuple[float, float, float, float]:
        """Return the left, top, right and bottom of the region of `image` that is encoded."""
        return 0, 0, image.width, image.height

    def create_example_inputs(self) -> tuple[Tensor, ...]:
        pixels = torch.zeros(2, 3, IMAGE_SIZE, IMAGE_SIZE, dtype=torch.uint8)
        return pixels, torch.ones(2, 3, self.grid**2)


class ResNet(ImageBackbone):
    """The paper's image encoder (section 4.2): torchvision's network up to its pooling."""

    grid = 14

    def __init__(self, pretrained: Pretrained) -> None:
        super().__init__(pretrained)
        self.architecture: str = pretrained.settings["architecture"]
        self.size = RESNET_SIZES[self.architecture]
        mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]) * 255
        self.mean = nn.Buffer(mean[:, None, None], persistent=False)
        self.std = nn.Buffer(std[:, None, None], persistent=False)

    def read_weights(self) -> nn.Module:
        from torchvision.models import get_model  # Slow to import, and not needed by SigLIP.

        with torch.device("meta"):
            net = get_model(self.architecture)
        net.fc = nn.Identity()
        weights = {
            name: tensor.float() if tensor.is_floating_point() else tensor
            for name, tensor in load_file(self.pretrained.weights).items()
            if not name.startswith("fc.")
        }
        net.load_state_dict(weights, assign=True)
        return net

    def get_crop_box(self, image: Image.Image) -> tuple[float, float, float, float]:
        side = min(image.size)
        left, top = (image.width - side) / 2, (image.height - side) / 2
        return left, top, left + side, top + side

    def forward(self, pixels: Tensor, keep: Tensor | None = None) -> Tensor:
        """Without `keep`, as in fine-tuning, the features are (images, size)."""
        net, x = self.net, (pixels - self.mean) / self.std
        if keep is None:
            return net(x).float()
        x = net.maxpool(net.relu(net.bn1(net.conv1(x))))
        fine = net.layer3(net.layer2(net.layer1(x)))  # (images, channels, 14, 14)
        coarse = net.layer4(fine).float()  # (images, size, 7, 7)
        # Four cells share each coarse vector, in proportion to their activity one stage earlier.
        activity = fine.float().square().mean(dim=1, keepdim=True) + 1e-6
        kept_activity = keep.unflatten(2, (self.grid, self.grid)) * activity
        kept = F.avg_pool2d(kept_activity, 2) / F.avg_pool2d(activity, 2)
        weights = kept.flatten(2)  # (images, poolings, 49)
        return (weights @ coarse.flatten(2).mT).float() / weights.sum(dim=2, keepdim=True)


class SiglipImage(ImageBackbone):
    """SigLIP's image tower. Features have unit length."""

    exact_layers = 1  # It alone would cause a third of the quantization error.

    def __init__(self, pretrained: Pretrained) -> None:
        super().__init__(pretrained)
        settings = SIGLIP_DEFAULTS | pretrained.settings.get("vision_config", {})
        if settings["image_size"] != IMAGE_SIZE:
            raise ValueError(
                f"its image_size is {settings['image_size']}, and must be {IMAGE_SIZE} pixels"
            )
        self.size = settings["hidden_size"]
        self.grid = IMAGE_SIZE // settings["patch_size"]

    def read_weights(self) -> nn.Module:
        return read_transformer(self.pretrained).vision_model

    def forward(self, pixels: Tensor, keep: Tensor) -> Tensor:
        net, head = self.net, self.net.head
        x = net.encoder(net.embeddings(pixels / 127.5 - 1)).last_hidden_state
        cells = net.post_layernorm(x)  # (images, cells, size)
        # The tower's pooling head, with one masked copy of its query for each pooling.
        queries = head.probe.expand(*keep.shape[:2], -1)
        attention_mask = (keep == 0).repeat_interleave(head.attention.num_heads, dim=0)
        pooled, _ = head.attention(queries, cells, cells, attn_mask=attention_mask)
        features = pooled + head.mlp(head.layernorm(pooled))
        return F.normalize(features.float(), dim=2)


def create_image_backbone(spec: Backbone) -> ImageBackbone:
    pretrained = find_pretrained(spec)
    with translate_load_errors(spec.id):
        if pretrained.settings.get("architecture") in RESNET_SIZES:
            return ResNet(pretrained)
        if pretrained.settings.get("model_type") == "siglip":
            return SiglipImage(pretrained)
        raise ValueError("an image backbone is a ResNet in timm's layout, or SigLIP at 224 pixels")


class ImageEncoder:
    """An image backbone with a feature cache, and `captions` if it has an aligned text tower."""

    def __init__(self, spec: Backbone, runner: Runner, cache_size: int = 0) -> None:
        self.network = create_image_backbone(spec)
        self.run = runner(self.network)
        self.captions = CaptionEncoder(spec, runner) if has_text_tower(spec) else None
        self._feature_cache = LRUCache[str, Tensor](cache_size)  # Both by image digest.
        self._pooling_cache = LRUCache[str, Tensor](POOLING_CACHE_SIZE)
        self._has_explained = False
        self._lock = Lock()

    def __call__(self, pixels: Sequence[Tensor]) -> Tensor:
        """Return the features (images, size) of prepared images, on the network's device."""
        batch_size = scale_batch_size(IMAGE_BATCH_SIZE, self.network.device)
        features = []
        for batch in torch.stack(list(pixels)).split(batch_size):
            keep = torch.ones(len(batch), 1, self.network.grid**2)
            features.append(self.run(batch, keep)[:, 0])
        return torch.cat(features)

    def embed(self, images: Sequence[DecodedImage]) -> list[Tensor]:
        """Return each image's features (size,) on the CPU, from the cache where possible."""
        with self._lock:
            cache = self._feature_cache
            features = {
                image.digest: cache[image.digest] for image in images if image.digest in cache
            }
        new_images = {image.digest: image for image in images if image.digest not in features}
        if self._has_explained and len(images) == len(new_images) == 1:
            # An explanation is likely to follow, and its poolings add little to this pass.
            features[images[0].digest] = self._get_poolings(images[0])[0].clone()
        elif new_images:
            rows = self([self.network.prepare(image.image) for image in new_images.values()]).cpu()
            features |= {digest: row.clone() for digest, row in zip(new_images, rows, strict=True)}
        self.cache_features(features)
        return [features[image.digest] for image in images]

    def cache_features(self, features_by_digest: Mapping[str, Tensor]) -> None:
        if self._feature_cache.maxsize:
            with self._lock:
                self._feature_cache.update(features_by_digest)

    def cover_cells(
        self, image: DecodedImage, cell_groups: Sequence[Sequence[int]], grid: int
    ) -> Tensor:
        """Return the features (groups, size) of `image` with each group of cells painted grey.

        Cells are indexed in row-major order, with `grid` along each side.
        """
        pixels = self.network.prepare(image.image)
        is_covered = torch.zeros(len(cell_groups), grid**2)
        for row, cells in zip(is_covered, cell_groups, strict=True):
            row[list(cells)] = 1
        masks = F.interpolate(is_covered.view(-1, 1, grid, grid), size=IMAGE_SIZE).bool()
        return self([pixels.masked_fill(mask, GREY_LEVEL) for mask in masks]).cpu()

    def erase_cells(self, image: DecodedImage) -> Tensor:
        """Estimate `cover_cells` for every single cell (cells, size), from one pass.

        Each cell is left out of the pooling. The other cells retain some of its content, so the
        features are also interpolated toward a grey image's, by the weight of that region.
        """
        self._has_explained = True
        grey_features, is_local = self._grey_reference
        poolings = self._get_poolings(image)
        features = poolings[0]
        shifts = (poolings[1:] - features) * is_local[:, None]
        weights = shifts.norm(dim=1).view(1, self.network.grid, -1)
        weights = F.avg_pool2d(weights, 3, stride=1, padding=1, count_include_pad=False)
        fractions = F.normalize(weights.flatten(), p=1, dim=0)
        left_out = features + shifts
        erased = left_out + fractions[:, None] * (grey_features - features)
        return F.normalize(erased, dim=1) * left_out.norm(dim=1, keepdim=True)

    @cached_property
    def _grey_reference(self) -> tuple[Tensor, Tensor]:
        """A grey image's features (size,), and a mask (cells,) that excludes register cells.

        A vision transformer stores global information in a few cells, whatever their content.
        These "registers" (Darcet et al., 2024) have outlying weights even in a grey image.
        """
        pixels = torch.full((3, IMAGE_SIZE, IMAGE_SIZE), GREY_LEVEL, dtype=torch.uint8)
        poolings = self._compute_poolings(pixels)
        weights = (poolings[1:] - poolings[0]).norm(dim=1)
        return poolings[0], weights <= REGISTER_WEIGHT_RATIO * weights.median()

    def _get_poolings(self, image: DecodedImage) -> Tensor:
        with self._lock:
            poolings = self._pooling_cache.get(image.digest)
        if poolings is None:
            poolings = self._compute_poolings(self.network.prepare(image.image))
            with self._lock:
                self._pooling_cache[image.digest] = poolings
        return poolings

    def _compute_poolings(self, pixels: Tensor) -> Tensor:
        """Pool over all cells, and then without each cell in turn: (1 + cells, size)."""
        cell_count = self.network.grid**2
        keep = torch.cat([torch.ones(1, cell_count), 1 - torch.eye(cell_count)])
        return self.run(pixels[None], keep[None])[0].cpu()
