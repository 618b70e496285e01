import json
import os
import re
import shutil
import zipfile

import pytest
from huggingface_hub import RepoCard
from packaging.requirements import Requirement

from gramufen import cli
from tests.conftest import ROOT, run_python


def test_the_wheel_predicts_outside_the_checkout(tmp_path, photos):
    source = shutil.copytree(
        ROOT,
        tmp_path / "source",
        ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info"),
    )
    built = run_python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source)
    assert built.returncode == 0, built.stderr
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        names = set(wheel.namelist())
    modules = {
        path.relative_to(ROOT).as_posix()
        for path in ROOT.glob("gramufen/**/*.[phc][yts]*")
        if path.suffix != ".pyc"
    }
    data = [*ROOT.glob("gramufen/**/*.toml"), *ROOT.glob("gramufen/**/*.safetensors")]
    data += [*ROOT.glob("gramufen/**/*.json"), *ROOT.glob("gramufen/**/*.js")]
    assert {path.relative_to(ROOT).as_posix() for path in data} <= names
    assert modules | {"gramufen/checkpoints/archive.sqlite"} <= names
    assert not [name for name in names if not name.startswith("gramufen")]
    script = "import gramufen.cli, gramufen.storage as s; print(s.SHIPPED_DIRECTORY)"
    script += "; gramufen.cli.main()"
    arguments = (
        "predict",
        "--text",
        "A rocket on its pad",
        "--image",
        photos / "rocket.jpg",
        "--json",
    )
    offline = {"PYTHONPATH": str(tmp_path / "site"), "HF_HUB_OFFLINE": "1"}
    cli.main([*map(str, arguments)])  # Fills the cache of backbones.
    result = run_python("-c", script, *arguments, cwd=tmp_path, env=os.environ | offline)
    shipped, verdict = result.stdout.splitlines()
    assert shipped == str(tmp_path / "site/gramufen/checkpoints")
    assert json.loads(verdict)["graph"]["words"] == ["a", "rocket", "on", "its", "pad"]


def test_predict_prints_a_verdict_or_a_message(tiny, capsys):
    cli.main(["predict", "--model", str(tiny), "--text", "shark ghost miracle aliens"])
    assert re.match(
        r"\w+ evidence: .*\nPrediction: \w+ \(probability of fake 0.\d\d\).*not a fact check",
        capsys.readouterr().out,
        re.DOTALL,
    )
    with pytest.raises(SystemExit, match="Error: There is no photo file"):
        cli.main(["predict", "--model", str(tiny), "--image", "gone.jpg"])


def test_the_readme_configures_a_space_that_fits_the_requirements():
    space = RepoCard.load(ROOT / "README.md").data
    lines = (
        line
        for line in (ROOT / "requirements.txt").read_text().splitlines()
        if line and line[0] != "#"
    )
    expected = {requirement.name: requirement.specifier for requirement in map(Requirement, lines)}
    assert space["sdk_version"] in expected["gradio"] and "2.8.0" in expected["torch"]
    assert (ROOT / space["app_file"]).is_file() and len(space["short_description"]) <= 60
