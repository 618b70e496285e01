import hashlib
import random
import shutil

import pytest
import torch
from PIL import Image
from safetensors.torch import load_file
from tokenizers import Tokenizer

from gramufen import InputError
from gramufen.model.config import Backbone
from gramufen.preprocessing.tokens import tokenize_text
from tests import synthetic
from tests.conftest import ONE_EPOCH_SETTINGS, SMALL_MODEL_SETTINGS
from train.data.example import Example
from train.data.features import FeatureStore
from train.data.source import Source
from train.data.splits import Split
from train.data.vectors import build_vocabulary
from train.fit.folds import fit
from train.recipe import DIRECTORY, Words, load_recipe
from train.report.results import paper
from train.report.results.stages import StagedRuns, measure_alignment

CPU = torch.device("cpu")
COLORS = "red lime blue yellow cyan magenta white black".split()


@pytest.fixture(scope="module")
def small(resnet):
    return SMALL_MODEL_SETTINGS | {
        "model.image_backbone": {"id": str(resnet)},
        "model.prior": None,
        "words.vectors": "learned",
        "text.parts.text_encoder.lr": 0.02,
        "text.parts.text_head.lr": 0.02,
        **{f"{stage}.amp": False for stage in ("text", "image", "joint")},
    }


def test_an_ablation_shares_the_stages_that_it_leaves_alone(small, corpora, tmp_path):
    recipe = load_recipe("twitter-reproduction").override(
        small | ONE_EPOCH_SETTINGS | {"text.epochs": 4}
    )
    runs = StagedRuns(Source(corpora).read_corpus("mediaeval2016"), tmp_path / "shared", CPU)
    whole = runs.run(recipe)
    assert whole["text"]["test"]["accuracy"] == 1
    assert whole["text"]["validation"]["posts"] in (19, 20)  # A fifth of 96.
    runs.run(recipe.override({"joint.similarity": 0}))
    no_graph = recipe.override({"model.graph_layers": 0})
    shared = runs.run(no_graph)
    stages = [
        path.name.partition("-")[0] for path in runs.output_directory.glob("stages/*.safetensors")
    ]
    assert sorted(stages) == ["image", "joint", "joint", "joint", "text", "text"]
    assert StagedRuns(runs.corpus, tmp_path / "alone", CPU).run(no_graph) == shared


def generate_color_posts(directory, count, seed):
    """Each names the color of its photo, in one word that the label does not need."""
    rng, posts = random.Random(seed), []
    for number, color in enumerate(COLORS):
        label = ["fake", "real"][number % 2]
        image = directory / f"{color}.png"
        Image.new("RGB", (96, 96), color).save(image)
        key = hashlib.sha256(image.read_bytes()).hexdigest()
        for _ in range(count):
            text = f"{color} {synthetic.generate_text(label, rng)}"
            tokens = tokenize_text(text)
            posts.append(Example("", text, label, "train", image, tokens=tokens, image_key=key))
    return posts


def test_the_contrastive_loss_aligns_pairs_where_the_papers_settings_do_not(small, tmp_path):
    split = Split("all", generate_color_posts(tmp_path, 16, seed=0), held_out=[])
    unseen = generate_color_posts(tmp_path, 4, seed=1)
    ours = load_recipe("twitter").override(
        small | {"joint.epochs": 30, "joint.decay": False, "joint.parts.text_encoder.lr": 1e-3}
    )
    papers = ours.override({"joint.similarity_form": "paper", "joint.parts.text_encoder.lr": 1e-5})
    found = {}
    for name, recipe in ("ours", ours), ("paper's", papers):
        learner, _ = fit(recipe, FeatureStore(recipe.model, CPU), split, tmp_path / name)
        found[name] = measure_alignment(learner, unseen)
    assert found["ours"]["chance"] == pytest.approx(1 / 8)
    assert found["ours"]["retrieval_accuracy"] > 0.6
    assert found["paper's"]["retrieval_accuracy"] < 0.35  # The label alone gives 1 in 4.
    assert found["paper's"]["first_component"] > 0.9


def test_mixed_precision_validates_on_stored_features(small, tmp_path):
    posts = generate_color_posts(tmp_path, 2, seed=0)
    recipe = load_recipe("twitter").override(small | ONE_EPOCH_SETTINGS | {"joint.amp": True})
    _, history = fit(recipe, FeatureStore(recipe.model, CPU), Split("1", posts, posts), tmp_path)
    assert history["joint"][0]["validation_loss"] > 0


def test_the_reproduction_keeps_the_papers_protocol():
    theirs, ours = load_recipe("twitter-paper"), load_recipe("twitter-reproduction")
    assert ours.validation == theirs.validation and ours.validation.split == "random"
    for name, stage in ours.stages.items():
        assert (stage.epochs, stage.stop_after) == (theirs.stages[name].epochs, None)
        assert stage.rates.items() <= theirs.stages[name].rates.items()


def test_every_ablation_is_known_to_the_page_and_changes_a_setting():
    whole = load_recipe(paper.REPRODUCTION)
    files = list(DIRECTORY.glob("ablations/*.toml"))
    assert {path.stem for path in files} == paper.VARIANTS.keys() - {paper.REPRODUCTION}
    for path in files:
        assert load_recipe(str(path)).override({"name": whole.name}) != whole


def test_a_recipe_extends_only_a_known_one(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "twiter"')
    with pytest.raises(InputError, match="twitter-paper"):
        load_recipe(str(tmp_path / "mine.toml"))


def test_word_vectors_come_from_an_encoders_embeddings(transformers, tmp_path):
    """The synthetic tokenizer has a token for each letter, and none for an emoji."""
    encoder = shutil.copytree(transformers[1], tmp_path / "encoder")
    tokenizer = Tokenizer.from_file(str(encoder / "tokenizer.json"))
    tokenizer.add_special_tokens(["<unk>"])
    tokenizer.save(str(encoder / "tokenizer.json"))
    settings = Words(vectors=Backbone(id=str(encoder)), min_count=1)
    words, vectors = build_vocabulary([("a", "b", "ab", "c", "🦈")], settings, size=3, seed=0)
    assert words == ["a", "b", "ab", "c"]
    torch.testing.assert_close(vectors[2], vectors[:2].mean(dim=0), atol=1e-4, rtol=0)
    table = load_file(encoder / "model.safetensors")["embeddings.word_embeddings.weight"]
    a, b, c = table[4:7]
    ratio = vectors[0].dist(vectors[1]) / vectors[0].dist(vectors[3])
    assert ratio.item() == pytest.approx((a.dist(b) / a.dist(c)).item(), rel=1e-3)
