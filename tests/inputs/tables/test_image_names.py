import pytest

from gramufen import InputError
from gramufen.inputs.tables.cells import Link
from gramufen.inputs.tables.image_cells import parse_image_cells
from gramufen.inputs.tables.image_names import create_directory_finder, create_upload_finder
from tests.inputs.tables.helpers import open_table

TWELVE_NAMES = [f"{index}.jpg" for index in range(12)]


@pytest.mark.parametrize(
    ("cell", "sources", "note"),
    [
        (None, [], None),
        ("Paris, 2012.jpg", ["Paris, 2012.jpg"], None),
        (["a.jpg"], ["a.jpg"], None),
        ('["a.jpg"]', ["a.jpg"], None),
        ("['a.jpg']", ["a.jpg"], None),
        ([{"type": "photo", "path": "a.jpg"}], ["a.jpg"], None),
        (
            "a.jpg; b.png | c.MP4,d.heic\ne.mov",
            ["a.jpg", "b.png", "c.MP4", "d.heic", "e.mov"],
            None,
        ),
        (TWELVE_NAMES, TWELVE_NAMES[:10], "10 of the row's 12"),
        (["https://example.org/a.jpg", "b.jpg"], ["b.jpg"], "1 of the row's 2"),
        (b"\xff\xd8", [b"\xff\xd8"], None),
        ([{"path": "a.jpg", "bytes": b"\xff"}, {"path": "b", "bytes": None}], [b"\xff", "b"], None),
        ("https://example.org/a.jpg", [], "only an address"),
        (["https://example.org/a.jpg"], [], "only an address"),
        ([], [], "names no photo"),
        ("[]", [], "names no photo"),
        (False, [], "names no photo"),
        ("//cdn.example.org/a.jpg", [], "only an address"),
        (Link("View", "https://example.org/a.jpg"), [], "only an address"),
        ("N/A", [], "names no photo"),
        ("(File not included. Change data exporting settings to download.)", [], "names no photo"),
    ],
)
def test_image_cells(cell, sources, note):
    images = parse_image_cells([cell])
    assert list(images.sources) == sources
    assert images.note is None if note is None else note in images.note


@pytest.mark.parametrize(
    ("content", "sources"),
    [
        ("text,image_1,image_2\nshark,a.jpg,b.jpg", ("a.jpg", "b.jpg")),
        ("text,images/0,images/1,image_width\nshark,a.jpg,b.jpg,640", ("a.jpg", "b.jpg")),
        ("text,video,photo\nshark,b.mp4,a.jpg", ("a.jpg", "b.mp4")),
        ("text,video\nshark,1", ()),
    ],
)
def test_images_and_videos_in_several_columns(tmp_path, content, sources):
    table = open_table(tmp_path, "t.csv", content)
    assert [table.get_images(row) for row in table] == [(sources, None)]
    text_only = open_table(tmp_path, "t.csv", content, columns={"image": ""})
    assert [text_only.get_images(row) for row in text_only] == [((), None)]


def test_path_relative_to_the_export_root(tmp_path):
    (directory := tmp_path / "inbox/chat/photos").mkdir(parents=True)
    (directory / "1.jpg").touch()
    find_image = create_directory_finder(directory.parent)
    assert find_image("inbox/chat/photos/1.jpg") == directory / "1.jpg"
    with pytest.raises(InputError):
        find_image("inbox/other/photos/1.jpg")


def test_image_names_in_a_directory(tmp_path):
    (tmp_path / "images").mkdir()
    (photo := tmp_path / "images/Cat.JPG").touch()
    find_image = create_directory_finder(tmp_path)
    for cell in "images/Cat.JPG", r"Images\cat.jpg", r"C:\Users\me\images\Cat.JPG", str(photo):
        assert find_image(cell).samefile(photo)
    for cell in "other/Cat.JPG", "Cat.JPG", "https://example.org/images/Cat.JPG", "a\0b":
        with pytest.raises(InputError):
            find_image(cell)


def test_image_names_among_uploads(tmp_path):
    (secret := tmp_path / "secret.jpg").touch()
    cells = [r"pics\A.jpg", "fake/1.jpg", "real/1.jpg", str(secret)]
    find_image = create_upload_finder({name: tmp_path / name for name in ("a.jpg", "1.jpg")}, cells)
    assert find_image(cells[0]) == tmp_path / "a.jpg"
    with pytest.raises(InputError, match="Several photos"):
        find_image(cells[1])
    with pytest.raises(InputError, match="was uploaded"):
        find_image(cells[3])
