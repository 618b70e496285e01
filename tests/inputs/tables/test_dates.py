import pytest
from hypothesis import given
from hypothesis import strategies as st

from gramufen import InputError
from gramufen.inputs.tables.dates import infer_date_orders, parse_date
from tests.inputs.tables.helpers import open_table


def read_dates(directory, values, **options):
    content = "claim,date\n" + "".join(f"A claim,{value}\n" for value in values)
    table = open_table(directory, "t.csv", content, **options)
    return [table.get_date(row) for row in table]


@pytest.mark.parametrize(
    "text",
    ["2024/2/13 10:00", "13 Feb 2024", "2024年2月13日", "13.02.2024", "2/13/2024", "2/13/24"],
)
def test_unambiguous_date(text):
    assert parse_date(text) == "2024-02-13"


@pytest.mark.parametrize("text", ["01/02/2024", "March 2024", "45335", "soon", "13.02.24"])
def test_ambiguous_date_is_refused(text):
    with pytest.raises(InputError, match="YYYY-MM-DD"):
        parse_date(text)


@pytest.mark.parametrize(
    ("other", "expected"), [("25.03.2023", "2023-01-02"), ("3/25/2023", "2023-02-01")]
)
def test_column_decides_the_order(tmp_path, other, expected):
    dates = read_dates(tmp_path, ["02.01.2023", "2023-05-06", "", other])
    assert dates == [expected, "2023-05-06", None, "2023-03-25"]


@pytest.mark.parametrize("others", [[], ["25/03/2023", "03/25/2023"]])
def test_undecided_column_needs_the_option(tmp_path, others):
    with pytest.raises(InputError, match="--date-order"):
        read_dates(tmp_path, ["02/01/2023", *others])
    assert read_dates(tmp_path, ["02/01/2023", *others], date_order="dmy")[0] == "2023-01-02"
    with pytest.raises(InputError, match="YYYY-MM-DD.$"):
        read_dates(tmp_path, ["02/01/2023"], date_order="ymd")


@given(
    st.lists(st.dates().filter(lambda day: day.year > 999), min_size=1, max_size=4),
    st.sampled_from(["%d.%m.%Y", "%m/%d/%Y", "%Y-%m-%d", "%d-%m-%Y %H:%M", "%d %B %Y"]),
)
def test_a_date_is_read_correctly_or_refused(dates, date_format):
    texts = [day.strftime(date_format) for day in dates]
    orders = infer_date_orders(texts)
    for text, expected in zip(texts, dates, strict=True):
        try:
            assert parse_date(text, orders) == expected.isoformat()
        except InputError:
            assert all(day.day <= 12 for day in dates)
