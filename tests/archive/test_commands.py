import json
import shutil
from pathlib import Path

import pytest

from gramufen.archive.claims.store import list_claims
from gramufen.archive.database import Archive
from gramufen.archive.images.fingerprint import fingerprint_file
from gramufen.archive.images.store import list_appearances
from gramufen.evidence.image_search.match import find_earliest_date
from gramufen.evidence.image_search.search import search_images
from gramufen.preprocessing.media import preprocess_image
from tests.synthetic import generate_scene
from tests.videos import encode_video, generate_clip

CASES = Path(__file__).parent / "cases"
LINK = "https://example.org/check/1"


@pytest.fixture(autouse=True)
def save_scenes(tmp_path):
    for number in range(3):
        generate_scene(number).save(tmp_path / f"{number}.jpg")


def get_claim_fields(archive, *names):
    return [tuple(getattr(claim, name) for name in names) for claim in list_claims(archive)]


def get_image_fields(archive, *names):
    return [tuple(getattr(entry, name) for name in names) for entry in list_appearances(archive)]


def test_a_correction_keeps_the_other_fields_and_is_announced(archive, run_command, capsys):
    for name in "first", "relabel", "fixdate":
        run_command("add", CASES / f"{name}.csv")
    assert get_image_fields(archive, "label", "date", "source", "url") == [
        ("real", "2023-03-15", LINK, LINK)
    ]
    output = capsys.readouterr().out
    assert "the rating from 'fake' to 'real'" in output
    assert "the date from '2021-03-15' to '2023-03-15'" in output


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("label,date", "real,2012-10-29", "fake,2024-09-27"),
        ("label,date", "fake,2012-10-29", "fake,2024-09-27"),
        ("label,url", f"fake,{LINK}", f"fake,{LINK}0"),
        ("label,source", "fake,One desk", "fake,Another desk"),
    ],
)
@pytest.mark.parametrize("table_count", [1, 2])
def test_two_appearances_stay_apart_however_often_they_are_added(
    archive, add_table, header, first, second, table_count
):
    header, first, second = f"image,{header}", f"0.jpg,{first}", f"0.jpg,{second}"
    for _ in range(2):
        if table_count == 1:
            add_table(header, first, second)
        else:
            add_table(header, first, name="old")
            add_table(header, second, name="new")
    rows = [",".join(row) for row in get_image_fields(archive, *header.split(",")[1:])]
    assert [f"0.jpg,{row}" for row in rows] == [first, second]


def test_an_appearance_with_other_fields_is_not_merged_into_a_known_one(archive, add_table, capsys):
    add_table("image,label,date", "0.jpg,real,2012-10-29", name="old")
    add_table("image,label,url", f"0.jpg,fake,{LINK}", name="new")
    expected = {("real", "2012-10-29", None), ("fake", None, LINK)}
    assert set(get_image_fields(archive, "label", "date", "url")) == expected
    assert "Added another appearance of '0'" in capsys.readouterr().out


def test_another_post_of_an_archived_account_is_no_match(archive, run_command, encoders):
    run_command("add", CASES / "templates.csv")
    (match,) = search_images(archive, preprocess_image(CASES / "post_checked.png"), encoders)
    assert match.label == "fake"
    assert search_images(archive, preprocess_image(CASES / "post_other.png"), encoders) == []


def test_a_custom_rating_is_kept_verbatim(archive, run_command):
    run_command("add", CASES / "ratings.csv", "--fake-label", "False")
    assert get_image_fields(archive, "label", "rating") == [
        ("fake", "False"),
        ("Pants on Fire", "Pants on Fire"),
    ]


def test_adding_to_a_format_1_archive_keeps_its_entries(archive, add_table):
    before = list_appearances(Archive(CASES.parents[1] / "fixtures/format1/archive.sqlite"))
    shutil.copy(CASES.parents[1] / "fixtures/format1/archive.sqlite", archive.path)
    add_table("id,image,label", "z,2.jpg,fake")
    assert list_appearances(archive)[:-1] == before
    assert get_image_fields(archive, "id")[-1] == ("z",)


def test_an_edited_table_corrects_its_own_rows(archive, add_table):
    add_table("image,label,date", "0.jpg,real,2012-10-29", "0.jpg,fake,2024-09-27")
    add_table("image,label,date", "0.jpg,real,2012-10-29", "0.jpg,fake,2024-09-28")
    assert get_image_fields(archive, "label", "date") == [
        ("real", "2012-10-29"),
        ("fake", "2024-09-28"),
    ]


def test_a_correction_that_fits_two_appearances_is_refused(archive, add_table, capsys):
    add_table("image,label,date", "0.jpg,real,2012-10-29", "0.jpg,fake,2024-09-27")
    with pytest.raises(SystemExit):
        add_table("image,date", "0.jpg,2020-01-01", name="fix")
    assert "has 2 appearances that this row could correct" in capsys.readouterr().err
    assert get_image_fields(archive, "date") == [("2012-10-29",), ("2024-09-27",)]


def test_each_appearance_is_a_match_with_its_link_and_a_thumbnail(archive, add_table, encoders):
    add_table(
        "image,rating,date,source,url",
        f"0.jpg,Pants on Fire,2024-09-27,Desk,{LINK}",
        f"0.jpg,True,2012-10-29,Desk,{LINK}0",
        "0.jpg,Satire,,,javascript:void(0)",
        options=["--fake-label", "False"],
    )
    matches = search_images(archive, preprocess_image(generate_scene(0)), encoders)
    assert [(match.label, match.rating, match.link, match.objection) for match in matches] == [
        ("real", "True", f"{LINK}0", None),
        ("Pants on Fire", "Pants on Fire", LINK, "seen before as false"),
        ("Satire", "Satire", None, None),
    ]
    assert find_earliest_date(reversed(matches)) == "2012-10-29"
    assert matches[0].thumbnail.startswith("data:image/jpeg;base64,")


def test_a_coded_rating_is_shown_as_what_it_means(archive, add_table, encoders):
    add_table("image,label", "0.jpg,1", "1.jpg,0", options=["--fake-label", "1"])
    (match,) = search_images(archive, preprocess_image(generate_scene(0)), encoders)
    assert (match.rating, match.summary) == ("1", "fake, checked")
    assert match.objection


def test_removal_is_all_or_nothing_and_can_pick_one_appearance(
    archive, run_command, add_table, capsys
):
    rows = "a,0.jpg,real,2012-10-29", "a,0.jpg,fake,2024-09-27", "b,1.jpg,False,"
    add_table("id,image,rating,date", *rows)
    with pytest.raises(SystemExit, match="nothing was removed"):
        run_command("remove", "b", "typo")
    run_command("remove", "a", "--date", "2012-10-29")
    assert get_image_fields(archive, "id", "date") == [("a", "2024-09-27"), ("b", None)]
    run_command("remove", "a")
    capsys.readouterr()
    run_command("list")
    assert capsys.readouterr().out == "b\tfake\t-\t-\tchecked\t-\tFalse\t-\n"
    assert archive.path.read_bytes().count(b"JFIF") == 1  # The removed thumbnail is gone too.


def test_bad_rows_stop_no_others_and_replace_nothing(archive, add_table, capsys):
    rows = "a,0.jpg,fake,", "a,1.jpg,real,", "b,gone.jpg,fake,", "c,1.jpg,fake,1/2/2020"
    with pytest.raises(SystemExit):
        add_table("id,image,label,date", *rows, "d,2.jpg,real,")
    assert get_image_fields(archive, "id", "label") == [("a", "fake"), ("d", "real")]
    assert "Row 3: The archive has a different photo" in capsys.readouterr().err


def test_an_interrupted_add_loses_nothing(archive, add_table, monkeypatch):
    add_table("id,image", "a,0.jpg")

    def fingerprint_or_interrupt(path, encoder):
        if path.name == "2.jpg":
            raise KeyboardInterrupt
        return fingerprint_file(path, encoder)

    monkeypatch.setattr("gramufen.batch.archiving.fingerprint_file", fingerprint_or_interrupt)
    with pytest.raises(SystemExit):
        add_table("id,image", "b,1.jpg", "c,2.jpg")
    assert get_image_fields(archive, "id") == [("a",), ("b",)]


def test_rows_hold_an_image_a_claim_or_both(archive, run_command, add_table):
    add_table(
        "id,image,claim,rating,publisher,url,date",
        f"both,0.jpg,A shark swims on the motorway,False,Desk,{LINK},2020-05-01",
        "words,,The tap water is poisoned,Half True,Desk,,",
        "photo,1.jpg,,False,,,",
    )
    assert get_image_fields(archive, "id", "source") == [("both", "Desk"), ("photo", "checked")]
    claims = {(claim.id, claim.rating, claim.url) for claim in list_claims(archive)}
    assert claims == {("both", "False", LINK), ("words", "Half True", None)}
    run_command("remove", "both")
    assert get_image_fields(archive, "id") == [("photo",)]
    assert [claim.id for claim in list_claims(archive)] == ["words"]


def test_claim_reviews_are_added_and_listed(archive, run_command, capsys):
    review = {
        "@type": "ClaimReview",
        "claimReviewed": "The tap water is poisoned",
        "reviewRating": {"alternateName": "Falso"},
        "url": LINK,
    }
    archive.path.with_name("review.json").write_text(json.dumps(review))
    run_command("add", archive.path.with_name("review.json"))
    run_command("list")
    assert f"{LINK}\tFalso\tThe tap water is poisoned\n" in capsys.readouterr().out


def test_a_table_of_posts_alone_is_refused(add_table):
    with pytest.raises(SystemExit, match="--column claim=NAME"):
        add_table("text,label", "The tap water is poisoned,fake")


def test_references_and_claim_objects_in_markup_are_followed(archive, run_command):
    for name in "review_by_id", "review_claim_object":
        run_command("add", CASES / f"{name}.json")
    assert get_claim_fields(archive, "claim", "publisher", "rating") == [
        ("Cyclists will have to pay a toll on every bridge", "Example Checks", "False"),
        ("All coins stop being legal tender next week", "Example Checks", "False"),
    ]


@pytest.mark.parametrize("batch_size", [1, 256])
def test_two_ratings_of_one_claim_are_both_kept(
    archive, run_command, add_table, batch_size, monkeypatch
):
    monkeypatch.setattr("gramufen.batch.archiving.CLAIM_BATCH_SIZE", batch_size)
    for _ in range(2):
        run_command("add", CASES / "same_claim_twice.csv")
        add_table("claim,rating,url", f"Snow fell,False,{LINK}", f"Snow fell,True,{LINK}")
    assert get_claim_fields(archive, "rating", "date") == [
        ("False", "2021-05-01"),
        ("True", "2024-09-13"),
        ("False", None),
        ("True", None),
    ]
    assert len(set(get_claim_fields(archive, "id"))) == 4


def test_a_later_table_adds_a_new_check_and_announces_a_correction(archive, add_table, capsys):
    add_table("claim,rating,date", "The bridge is closed,False,2021-05-01")
    add_table("claim,rating,date", "The bridge is closed,True,2024-09-13")
    add_table("claim,rating,date", "The bridge is closed,Mixed,2021-05-01")
    expected = [("Mixed", "2021-05-01"), ("True", "2024-09-13")]
    assert get_claim_fields(archive, "rating", "date") == expected
    assert "the rating from 'False' to 'Mixed'" in capsys.readouterr().out


def test_an_id_of_unrelated_checks_is_removed_only_with_a_choice(
    archive, run_command, add_table, capsys
):
    run_command("add", CASES / "ids_january.csv")
    run_command("add", CASES / "ids_february.csv")
    with pytest.raises(SystemExit, match=r"(?s)2 entries.*harbour.*Dogs.*--claim"):
        run_command("remove", "1")
    assert len(list_claims(archive)) == 2
    run_command("remove", "1", "--claim", "dogs")
    assert [claim.claim[:11] for claim in list_claims(archive)] == ["The harbour"]
    add_table("id,image,rating", "1,0.jpg,False")
    with pytest.raises(SystemExit, match="An image"):
        run_command("remove", "1")
    run_command("remove", "1", "--all")
    assert capsys.readouterr().out.endswith("Removed 2.\n")
    assert list_claims(archive) == list_appearances(archive) == []


def test_no_column_is_dropped(archive, run_command, add_table, capsys):
    run_command("add", CASES / "lost_columns.csv")
    expected = [("https://www.desk.example/library", "Editor A", "Confirmed by phone")]
    assert get_claim_fields(archive, "url", "reviewer", "note") == expected
    add_table(
        "image,claim,rating,publisher,source,url,event,title,region,note",
        "0.jpg,,False,,Desk,desk.example/a,,A shark,North,Seen twice",
        ",Snow fell,False,Desk,Radio,box 7.pdf,Winter,,South,",
    )
    capsys.readouterr()
    run_command("list")
    image, library, snow = (line.split("\t") for line in capsys.readouterr().out.splitlines())
    assert image[5] == "https://desk.example/a"
    assert image[8:] == ["note=Seen twice", "title=A shark", "region=North"]
    assert library[8:] == ["note=Confirmed by phone", "reviewer=Editor A"]
    assert snow[8:] == ["source=Radio", "url=box 7.pdf", "event=Winter", "region=South"]


def test_a_note_is_never_overwritten_unannounced(archive, add_table, capsys):
    for _ in range(2):
        add_table("claim,note", "Snow fell,Asked the mayor", "Snow fell,Asked the police")
    assert get_claim_fields(archive, "note") == [("Asked the mayor",), ("Asked the police",)]
    for region in "North", "South":
        add_table("image,claim,region", f"0.jpg,Rain fell,{region}")
    assert capsys.readouterr().out.count("the region from 'North' to 'South'") == 2


def test_the_whole_date_column_decides_its_order(archive, run_command):
    run_command("add", CASES / "day_first_dates.csv")
    assert get_claim_fields(archive, "date") == [("2023-03-25",), ("2023-01-02",)]


def test_each_image_of_a_cell_is_added_even_if_one_fails(archive, add_table):
    with pytest.raises(SystemExit):
        add_table("id,image,rating", 'album,"0.jpg;gone.jpg;1.jpg",False')
    assert get_image_fields(archive, "id") == [("album",), ("album-3",)]


@pytest.mark.parametrize("suffix", [".json", ".jsonl"])
def test_an_export_is_read_back_whole(archive, run_command, add_table, suffix, tmp_path, capsys):
    run_command("add", CASES / "same_claim_twice.csv")
    add_table(
        "id,claim,rating,url,title,note,checked_by,region,image",
        f'7,"Água &amp; <b>sal</b>\ncura",4,{LINK},Não,"Two\nlines",Ana,Sul,0.jpg',
        ",Snow fell,,,,,,,",
    )
    export_path, copy_path = tmp_path / f"export{suffix}", tmp_path / "copy.sqlite"
    for _ in range(2):
        run_command("export", export_path)
    assert "were left out: 1" in capsys.readouterr().out
    run_command("add", export_path, path=copy_path)
    names = "id claim title rating publisher date url note reviewer extra origin".split()
    assert get_claim_fields(Archive(copy_path), *names) == get_claim_fields(archive, *names)
    run_command("add", export_path)
    assert "0 added, 0 corrected, 4 already there" in capsys.readouterr().out


def test_an_export_overwrites_no_other_file(archive, run_command, add_table, tmp_path):
    add_table("claim", "Snow fell")
    (tmp_path / "notes.json").write_text("[]")
    for path, message in (tmp_path / "notes.json", "not an earlier"), (archive.path, "must end in"):
        content = path.read_bytes()
        with pytest.raises(SystemExit, match=message):
            run_command("export", path)
        assert path.read_bytes() == content


def test_a_video_is_added_found_and_removed(archive, run_command, add_table, encoders, tmp_path):
    frames = generate_clip(0)
    (tmp_path / "clip.mp4").write_bytes(encode_video(frames))
    for column in "video", "image":
        add_table(f"{column},rating", "clip.mp4,False")
    assert get_image_fields(archive, "id", "label") == [("clip", "fake")]
    (match,) = search_images(archive, preprocess_image(frames[-1]), encoders)
    assert match.id == "clip"
    run_command("remove", "clip")
    with archive.connect() as db:
        assert db.execute("SELECT count(*) FROM photos").fetchone() == (0,)
