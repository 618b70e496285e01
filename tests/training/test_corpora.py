import random
import shutil
from collections import Counter

import pytest

from gramufen import InputError
from gramufen.inputs.tables.options import TableOptions
from tests import synthetic
from train.data.selection import select_posts
from train.data.source import Source
from train.data.spec import list_spec_ids, load_spec
from train.data.splits import assign_folds, build_splits
from train.recipe import Validation, load_recipe

STORY = "a huge shark was seen swimming in the flooded street"


def read_corpus(data, name="mediaeval2016", **options):
    return Source(data, **options).read_corpus(name)


def read_table(directory, rows, header="text,image,label", name="mine", **options):
    rng = random.Random(0)
    for stem in "abcdefgh":
        synthetic.generate_photo("fake", rng).save(directory / f"{stem}.png")
    (directory / f"{name}.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    return Source(table=TableOptions(**options)).read_corpus(str(directory / f"{name}.csv"))


def select_corpora(*corpora, **settings):
    return select_posts(
        corpora, load_recipe("twitter").override({"max_posts_per_image": None} | settings)
    )


def test_mediaeval_counts_each_dropped_post_and_warns(corpora, caplog):
    (corpus,) = select_corpora(read_corpus(corpora))
    assert corpus.counts["train"] == {
        "kept": {"fake": 48, "real": 48},
        "no image file": {"fake": 1},
        "no words": {"real": 1},
        "duplicate": {"fake": 1},
    }
    folds = {post.event: post.fold for post in corpus.select_split("train")}
    assert [folds[event] for event in synthetic.EVENTS] == [1, 2, 3, 4]
    assert "reference copy has 7556" in caplog.text


def test_weibo_uses_the_first_image_or_none(corpora):
    assert read_corpus(corpora, "weibo").counts["train"] == {
        "kept": {"fake": 11, "real": 11},
        "no image file": {"fake": 1, "real": 1},
    }
    assert len(read_corpus(corpora, "weibo-text").select_split("train")) == 24


def test_translations_replace_the_text(corpora, tmp_path):
    (tmp_path / "english.csv").write_text("id,text\ntrainfake1,a shark\ntestreal0,a meeting\n")
    corpus = read_corpus(corpora, "weibo-text", translations=tmp_path / "english.csv")
    assert [post.text for post in corpus.posts] == ["a shark", "a meeting"]
    assert corpus.counts["train"]["no translation"] == {"fake": 11, "real": 12}


def test_a_plain_table_becomes_a_corpus_by_a_spec_alone(tmp_path):
    (tmp_path / "train.tsv").write_text("Claim\tScore\nSays one\t0\ntwo\t5\nthree\t3\n")
    (tmp_path / "chat.txt").write_text("good morning\nnice day\n")
    (tmp_path / "claims.toml").write_text(
        """
        columns = { text = "Claim", label = "Score" }
        labels = { fake = ["0"], real = ["5"] }
        replace = [["^Says", ""]]
        files = [{ path = "train.tsv", split = "test" }]
        """
    )
    (tmp_path / "chat.toml").write_text(
        'header = false\ncolumns.text = 1\nfiles = [{ path = "chat.txt", label = "real" }]'
    )
    claims, chat = Source().read_corpora(
        [str(tmp_path / "claims.toml"), str(tmp_path / "chat.toml")]
    )
    assert [(post.text, post.label) for post in claims.posts] == [("one", "fake"), ("two", "real")]
    assert claims.counts["test"]["label not fake or real"] == {"3": 1}
    assert [post.label for post in chat.posts] == ["real", "real"]


def test_every_public_corpus_is_pinned_and_credited():
    for spec in map(load_spec, list_spec_ids()):
        assert spec.credit and spec.terms and spec.language
        if spec.repository:
            assert len(spec.repository.commit) == 40
            assert all(file.sha256 or file.git_blob for file in [*spec.files, *spec.image_files])


def test_a_table_never_guesses_an_image_or_a_label(tmp_path):
    (tmp_path / "broken.png").write_bytes(b"not a picture")
    rows = ["one,a.png,1", "two,b.png,0", "three,gone.png,1", "four,broken.png,0", "five,c.png,"]
    rows += ["six,https://example.org/six.jpg,1", "seven,,satire"]
    with pytest.raises(InputError, match="--fake-label"):
        read_table(tmp_path, rows)
    corpus = read_table(tmp_path, rows, fake_labels=("0",))
    assert [(post.text, post.label, bool(post.image)) for post in corpus.posts] == [
        ("one", "real", True),
        ("two", "fake", True),
        ("six", "real", False),
    ]
    assert corpus.counts["train"]["label not fake or real"] == {"": 1, "satire": 1}
    assert {"no image file", "unreadable image"} < set(corpus.counts["train"])


def test_ratings_that_take_no_side_are_named_and_never_real(tmp_path, caplog):
    ratings = ["Pants on Fire", "Miscaptioned", "Mostly True", "Half True", "Unproven", "Unproven"]
    corpus = read_table(tmp_path, [f"post {i},{r}" for i, r in enumerate(ratings)], "text,rating")
    assert [post.label for post in corpus.posts] == ["fake", "fake", "real"]
    with caplog.at_level("INFO", "train"):
        corpus.log_counts()
    assert "dropped (label not fake or real) 1 Half True, 2 Unproven" in caplog.text


def test_duplicates_and_leaks_are_found_across_corpora(tmp_path):
    synthetic.generate_scene(5).save(tmp_path / "photo.png")
    synthetic.generate_scene(5).save(tmp_path / "copy.jpg", quality=90)
    header = "text,image,label,split"
    rows = ["old news,,real,train", f"{STORY},,fake,test", "a photo,photo.png,fake,test"]
    first = read_table(tmp_path, rows, header, "first")
    rows = ["Old news!,,real,", f"wow {STORY},,fake,", "other words,copy.jpg,real,", "new,,real,"]
    first, second = select_corpora(first, read_table(tmp_path, rows, header, "second"))
    assert len(first.posts) == 3
    assert second.counts["train"] == {
        "kept": {"real": 1},
        "also in first": {"real": 1},
        "overlaps a test set": {"fake": 1, "real": 1},
    }


def test_folds_keep_paraphrases_and_shared_images_together(tmp_path):
    texts = [STORY, f"wow {STORY} today", "red", "green", "blue", "cyan", "pink", "grey"]
    cells = zip(texts, "abccdefg", ["fake", "real"] * 4, strict=True)
    rows = [f"{text},{stem}.png,{label}" for text, stem, label in cells]
    folds = [post.fold for post in assign_folds([read_table(tmp_path, rows)], Validation())]
    assert folds[0] == folds[1] and folds[2] == folds[3] and set(folds) == {1, 2, 3, 4}


def test_a_stock_phrase_or_a_single_event_does_not_make_one_group_of_a_table(tmp_path):
    labels = ["fake", "real"] * 8
    rows = [f"this just in from w{i} x{i} y{i},{label},flood" for i, label in enumerate(labels)]
    posts = assign_folds([read_table(tmp_path, rows, "text,label,event")], Validation())
    assert Counter(post.fold for post in posts) == {1: 4, 2: 4, 3: 4, 4: 4}


def test_a_corpus_with_its_own_validation_split_leaves_the_others_their_folds(corpora, tmp_path):
    shutil.copy(read_corpus(corpora).select_split("train")[0].image, tmp_path / "copy.jpg")
    rows = ["one,,fake,train", "two,,real,train", "three,copy.jpg,fake,validation"]
    user_table = read_table(tmp_path, rows, "text,image,label,split")
    validation = Validation(folds=(2, 3, 4))
    splits = build_splits(
        assign_folds(select_corpora(read_corpus(corpora), user_table), validation), validation
    )
    for split, event in zip(splits, synthetic.EVENTS[1:], strict=True):
        assert {post.event or post.text for post in split.held_out} == {event, "three"}
        assert {"one", "two"} < {post.text for post in split.train}
        assert user_table.posts[2].image_key not in {post.image_key for post in split.train}


def test_a_corpus_is_left_out_with_its_family(tmp_path):
    source = Source(synthetic.write_text_corpora(tmp_path))
    corpora = source.read_corpora(["constraint", "covid-rumours", "snopes", "everyday"])
    validation = Validation(folds=(1,), leave_out=(("constraint",),))
    (split,) = build_splits(assign_folds(corpora, validation), validation)
    assert {post.corpus for post in split.train} == {"snopes", "everyday"}
    assert len({post.corpus for post in split.held_out}) == 4


def test_the_real_corpora_match_their_reference_counts(real_data, caplog):
    source = Source(real_data)
    tweets, posts = source.read_records("mediaeval2016"), source.read_records("weibo-text")
    assert "reference copy" not in caplog.text
    assert len({post.image for post in tweets if post.split == "test" and post.image}) == 104
    assert sum(post.split == "test" for post in posts) == 1996
