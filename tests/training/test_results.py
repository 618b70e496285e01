import re

import torch

from train import run
from train.data.source import Source
from train.recipe import load_recipe
from train.report.results import PAGES, TABLES, replace_table, runs
from train.report.results.rows import evaluate_baselines


def test_every_table_on_the_page_has_a_command_and_contents():
    pages = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    marked = re.findall(r"<!-- ([\w-]+) -->\n\|", pages)
    assert sorted(marked) == sorted(TABLES) == sorted(run.TABLES)


def test_replace_table_replaces_one_table_only():
    page = "<!-- a -->\nold\n<!-- /a -->\n<!-- b -->\nkept\n<!-- /b -->"
    assert replace_table(page, "a", r"new \1") == page.replace("old", r"new \1")


def test_baselines_find_the_planted_words(corpora):
    results = evaluate_baselines(Source(corpora).read_corpora(["mediaeval2016"], True)[0])
    assert [figures["accuracy"] for figures in results.values()] == [0.5, 1, 1]


def test_a_run_is_reused_only_while_its_code_and_data_are_unchanged(tmp_path, monkeypatch):
    trained = []

    def fake_run(experiment, directory):
        trained.append(directory)
        directory.mkdir(exist_ok=True)
        (directory / "metrics.json").write_text(f'{{"run": {len(trained)}}}')

    def get_run_number(seed=0):
        recipe = (
            load_recipe("twitter").to_text_only().override({"corpora": [str(table)], "seed": seed})
        )
        return runs.Runs(None, tmp_path, torch.device("cpu")).run_recipe("run", recipe)["run"]

    monkeypatch.setattr(runs.Experiment, "run", fake_run)
    monkeypatch.setattr(runs, "ROOT", tmp_path)
    (tmp_path / "train").mkdir()
    table = tmp_path / "posts.csv"
    table.write_text("text,label\na shark,fake\na meeting,real\n")
    assert [get_run_number(), get_run_number()] == [1, 1]
    table.write_text("text,label\na shark,real\na meeting,fake\n")
    assert get_run_number() == 2
    (tmp_path / "train/loop.py").write_text("changed = True")
    assert [get_run_number(), get_run_number(), get_run_number(seed=1)] == [3, 3, 4]
