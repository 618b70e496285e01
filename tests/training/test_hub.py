"""The real client against a local server that follows the Hub's HTTP API."""

import json
import logging
import os
import re
import shutil

import pytest
from huggingface_hub import HfApi, SpaceCard, constants

from gramufen import CheckpointError, Detector, InputError, download
from gramufen.archive.database import Archive
from gramufen.classifier.checkpoint import list_shipped_checkpoints
from gramufen.storage import SHIPPED_DIRECTORY
from tests.conftest import ROOT, run_python, run_training
from tests.servers import serve_responses
from tests.training.local_hub import Hub
from train.release.hub import deploy, publish


@pytest.fixture
def hub(tmp_path, monkeypatch, caplog):
    """A Hub on loopback, which `hub.python` and uploads from this process talk to."""
    hub = Hub()
    caplog.set_level(logging.INFO, "train")
    with serve_responses(hub) as hub.address:
        monkeypatch.setattr(constants, "ENDPOINT", hub.address)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setenv("HF_TOKEN", "hf_synthetic")
        assert HfApi().endpoint == hub.address
        environment = os.environ | {
            "HF_ENDPOINT": hub.address,
            "HF_HOME": str(tmp_path),
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_OFFLINE": "0",
        }
        hub.python = lambda *arguments: run_python(*arguments, env=environment)
        yield hub


def test_publish_then_load(hub):
    result = hub.python(
        "-c",
        """
import pytest
from gramufen import CheckpointError, Detector
from gramufen.classifier.checkpoint import load_checkpoint
from train import run

run.main(["publish", "twitter", "lab/dry", "--dry-run"])
run.main(["publish", "twitter", "lab/model"])
first = load_checkpoint("lab/model")
assert first.version == load_checkpoint("twitter").version
run.main(["publish", "default", "lab/model"])
assert load_checkpoint("lab/model").manifest.name == "default"
assert load_checkpoint("lab/model", first.directory.name).version == first.version

with pytest.raises(CheckpointError, match="hf download "):
    Detector.load("lab/model").predict("a shark")  # Neither this Hub nor the cache has backbones.
""",
    )
    assert result.returncode == 0, result.stderr
    assert "Would upload to the private model lab/dry" in result.stdout
    assert "lab/dry" not in hub.repos
    assert hub.repos["lab/model"].private
    assert b"model-index" in hub.repos["lab/model"].files["README.md"]


def test_a_published_recipe_names_no_directory_of_the_users(hub, tmp_path):
    directory = shutil.copytree(SHIPPED_DIRECTORY / "twitter", tmp_path / "mine")
    recipe = json.loads((directory / "recipe.json").read_bytes())
    table = str(tmp_path / "private" / "posts.csv")
    (directory / "recipe.json").write_text(json.dumps(recipe | {"corpora": [table]}))
    publish(directory, "lab/model")
    published = json.loads(hub.repos["lab/model"].files["recipe.json"])
    assert published == recipe | {"corpora": ["posts.csv"]}


def test_publishing_again_deletes_what_is_stale_and_keeps_the_owners_files(hub):
    publish("twitter", "lab/model")
    repo = hub.repos["lab/model"]
    assert "vocabulary.json" in repo.files
    repo.commit({"LICENSE": b"mine", "backbone/model.safetensors": b"old"})
    publish("default", "lab/model")
    publish("default", "lab/fresh")
    assert repo.files == hub.repos["lab/fresh"].files | {"LICENSE": b"mine"}


def test_a_private_repository_is_made_public_and_then_guarded(hub, caplog):
    publish("twitter", "lab/model")
    assert caplog.messages[-1] == "The model lab/model is private."
    publish("twitter", "lab/model", public=True)
    repo = hub.repos["lab/model"]
    assert not repo.private and caplog.messages[-1] == "The model lab/model is public."
    with pytest.raises(InputError, match="is public. Add --public"):
        publish("default", "lab/model")
    assert (
        repo.files["model.safetensors"]
        == (SHIPPED_DIRECTORY / "twitter/model.safetensors").read_bytes()
    )


def test_an_earlier_vocabulary_is_not_made_public_with_the_history(hub, caplog):
    publish("twitter", "lab/model")
    publish("default", "lab/model")
    with pytest.raises(InputError, match="stays private.*earlier vocabulary.json"):
        publish("default", "lab/model", public=True)
    assert hub.repos["lab/model"].private and "is public" not in caplog.text


@pytest.mark.parametrize(
    ("status", "cause"), [(401, "hf auth login"), (403, "write access"), (400, "Hub refused")]
)
def test_a_refusal_names_its_cause(hub, status, cause):
    hub.refusal = status
    with pytest.raises(InputError, match=cause):
        publish("twitter", "lab/model")


def test_push_after_training_sends_the_checkpoint_and_nothing_else(hub, corpora, tiny, tmp_path):
    out = tmp_path / "out"
    arguments = "--recipe", tiny / "recipe.json", "--data", corpora, "--text-only", "--out", out
    assert hub.python(ROOT / "train/run.py", *arguments, "--push", "lab/mine").returncode == 0
    (out / "posts.csv").write_text("private")
    script = """
from gramufen import Detector
from train import run
run.main(["publish", sys.argv[1], "lab/again"])
print(Detector.load("lab/again").predict("shark ghost miracle aliens").p_fake > 0.5)
"""
    assert hub.python("-c", "import sys" + script, out).stdout.endswith("True\n")
    assert hub.repos["lab/again"].files == hub.repos["lab/mine"].files
    assert "posts.csv" not in hub.repos["lab/again"].files


def test_deploy_sends_a_free_account_an_app_that_runs_by_itself(hub, tmp_path):
    run_training("deploy", "lab/space")
    space = hub.repos["lab/space"]
    assert space.private and space.hardware == "zero-a10g"
    for name, content in space.files.items():
        (path := tmp_path / "space" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    package = (path for path in (ROOT / "gramufen").rglob("[!.]*") if path.is_file())
    sources = {path.relative_to(ROOT).as_posix() for path in package if path.suffix != ".pyc"}
    assert sources - space.files.keys() == set()
    assert any(name.startswith("checkpoints/catalog/") for name in space.files)
    assert not any(name.startswith(("train/", "tests/")) for name in space.files)
    script = "from gramufen.ui import server; from gramufen import Detector; "
    script += "print(server.__file__, Detector.load().name)"
    environment = os.environ | {"PYTHONPATH": ""}
    printed = run_python("-c", script, cwd=tmp_path / "space", env=environment).stdout
    assert printed.strip() == f"{tmp_path / 'space/gramufen/ui/server.py'} default"


def test_the_spaces_readme_has_its_links_and_preloads_what_loading_fetches(hub, monkeypatch):
    deploy("lab/space")
    files = hub.repos["lab/space"].files
    card = SpaceCard(files["README.md"].decode())
    links = set(re.findall(r"\]\((?!https?:|#)([^)#]+)", card.text))
    assert links and links - files.keys() == set()
    assert card.data.sdk == "gradio" and card.data.python_version == "3.12"

    fetched, fetch_file = set(), download.hf_hub_download

    def record(repo, file, revision, **options):
        fetched.add((repo, file, revision))
        return fetch_file(repo, file, revision=revision, **options)

    monkeypatch.undo()
    monkeypatch.setattr(download, "hf_hub_download", record)
    for name in list_shipped_checkpoints():
        Detector.load(name, fast=False).predict("Vaccines cause autism in children")
    preloads = map(str.split, card.data["preload_from_hub"])
    assert fetched == {
        (repo, file, commit) for repo, names, commit in preloads for file in names.split(",")
    }


def test_paid_hardware_on_a_free_plan_blames_the_plan(hub):
    with pytest.raises(InputError, match="plan does not cover") as refusal:
        deploy("lab/space", hardware="cpu-basic")
    assert "login" not in str(refusal.value)


def test_deploying_again_updates_the_space_and_keeps_its_archive(hub, tmp_path):
    archive = shutil.copy(ROOT / "tests/fixtures/format1/archive.sqlite", tmp_path / "mine.sqlite")
    hub.paid = True
    deploy("lab/space", archive=archive)
    space = hub.repos["lab/space"]
    space.commit({"gramufen/removed.py": b"", "packages.txt": b"mine"})
    deploy("lab/space", hardware="t4-small")
    deploy("lab/space")
    assert space.hardware == "t4-small"
    assert "gramufen/removed.py" not in space.files and "packages.txt" in space.files
    served = tmp_path / "served.sqlite"
    served.write_bytes(space.files[space.variables["GRAMUFEN_ARCHIVE"]])
    with Archive(served).connect() as copy, Archive(archive).connect() as original:
        query = "SELECT * FROM appearances"
        assert copy.execute(query).fetchall() == original.execute(query).fetchall() != []


def test_a_file_that_is_no_archive_is_not_deployed(hub, tmp_path):
    (table := tmp_path / "posts.csv").write_text("text\nprivate words\n")
    with pytest.raises(CheckpointError, match="posts.csv"):
        deploy("lab/space", archive=table)
    assert not hub.repos
