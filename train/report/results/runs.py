"""The runs behind the results tables, each reused while its code, data and settings are equal."""

import hashlib
import json
from pathlib import Path

import torch

from gramufen.classifier.checkpoint import load_checkpoint
from gramufen.model.config import Backbone
from train.data.corpus import Corpus
from train.data.features import identify_backbone
from train.data.source import Source
from train.experiment import Experiment, compute_digest
from train.recipe import Recipe
from train.release.output import METRICS
from train.report.evaluation import Metrics

ROOT = Path(__file__).parents[3]
SEEDS = (0, 1, 2)
INPUTS = "inputs.txt"  # The digest of a run's code, data and settings.


class Runs:
    def __init__(self, data: Path | None, output_directory: Path, device: torch.device) -> None:
        self.output_directory = output_directory
        self.device = device
        self.data = data
        self._corpora: dict[str, Corpus] = {}

    def read_corpus(self, name: str, recipe: Recipe | None = None) -> Corpus:
        """As the recipe reads it, which may be in translation."""
        source = Source.from_recipe(recipe, self.data) if recipe else Source(self.data)
        key = repr([name, source])
        if key not in self._corpora:
            self._corpora[key] = source.read_corpus(name)
        return self._corpora[key]

    def run_recipe(self, name: str, recipe: Recipe) -> Metrics:
        directory = self.output_directory / name
        corpora = [self.read_corpus(name, recipe) for name in recipe.corpora]
        inputs = compute_inputs_digest(recipe, corpora)
        if not (directory / INPUTS).exists() or (directory / INPUTS).read_text() != inputs:
            (directory / INPUTS).unlink(missing_ok=True)
            Experiment(recipe, corpora, self.device).run(directory)
            (directory / INPUTS).write_text(inputs)
        return json.loads((directory / METRICS).read_bytes())

    def run_seeds(self, name: str, recipe: Recipe) -> list[Metrics]:
        return [
            self.run_recipe(f"{name}-{seed}", recipe.override({"seed": seed})) for seed in SEEDS
        ]


def compute_inputs_digest(recipe: Recipe, corpora: list[Corpus]) -> str:
    code = hashlib.sha256()
    for package in "gramufen", "train":
        for path in sorted((ROOT / package).rglob("*.py")):
            code.update(path.read_bytes())
    for path in sorted(ROOT.glob("train/data/*.toml")):
        code.update(path.read_bytes())
    vectors = recipe.words.vectors
    pretrained = [recipe.model.text_backbone, recipe.model.image_backbone, vectors]
    vectors_file = Path(vectors) if isinstance(vectors, str) and Path(vectors).is_file() else None
    settings = [
        code.hexdigest(),
        recipe.model_dump(),
        [identify_backbone(backbone) for backbone in pretrained if isinstance(backbone, Backbone)],
        vectors_file.stat().st_mtime_ns if vectors_file else None,
        load_checkpoint(recipe.start).version if recipe.start else None,
        [corpus.spec.model_dump_json() for corpus in corpora],
    ]
    return compute_digest(settings, (post for corpus in corpora for post in corpus.posts))
