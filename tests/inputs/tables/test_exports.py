"""Synthetic exports in the layouts of X, Meta and WhatsApp."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gramufen.batch.posts import TRUNCATED_RETWEET_NOTE, read_post
from tests.inputs.tables.helpers import SHARK, get_column, open_table

WHOLE = f"{SHARK}, a neighbour told me this morning, and the council has closed the road since"
CUT = f"RT @example: {WHOLE[:70]}…"
RETWEETS = {
    "v1.jsonl": {"full_text": CUT, "retweeted_status": {"full_text": WHOLE}},
    "stream.jsonl": {
        "text": CUT,
        "quoted_status": {"text": "Not this " * 30},
        "retweeted_status": {
            "text": f"{WHOLE[:80]}… https://t.co/abc",
            "extended_tweet": {"full_text": WHOLE},
        },
    },
    "v2.json": {
        "data": [{"text": CUT, "referenced_tweets": [{"type": "retweeted", "id": "9"}]}],
        "includes": {"tweets": [{"id": "8", "text": "Not this"}, {"id": "9", "text": WHOLE}]},
    },
    "graphql.ndjson": {
        "data": {
            "legacy": {
                "full_text": CUT,
                "retweeted_status_result": {"result": {"legacy": {"full_text": WHOLE}}},
            }
        }
    },
    "flattened.csv": f'text,retweet_text\n"{CUT}","{WHOLE}"',
    "pandas.csv": f'text,retweeted_status\n"{CUT}","{ {"full_text": WHOLE} }"',
}
CHAT_PREFIXES = [
    "3/2/24, 09:14 - ",
    "3/2/24, 9:14\u202fPM - ",
    "3/2/24,\xa009:14\xa0-\xa0",
    "03/02/2024 à 09:14 - ",
    "3/2/24, 9:14 p. m. - ",
    "03/02/24 09.14 - ",
    "2024/2/3 下午9:14 - ",
    "2024. 2. 3. 오후 9:14 - ",
    "٣\u200f/٢\u200f/٢٠٢٤، ٩:١٤ م - ",
    "[03.02.24, 09:14:05] ",
    "\u200e[3/2/24, 9:14:05\u202fAM] ",
    "[09:14, 3/2/2024] ",
]
TEXTS = st.text(st.characters(codec="utf-8", categories=["L", "N", "So"]), min_size=1, max_size=20)


def dump_as_meta(document):
    """Meta escapes each UTF-8 byte separately."""
    content = json.dumps(document, ensure_ascii=False, indent=1).encode()
    return "".join(chr(byte) if byte < 128 else f"\\u{byte:04x}" for byte in content)


@pytest.mark.parametrize("name", RETWEETS)
def test_retweet_gives_its_whole_text(tmp_path, name):
    content = RETWEETS[name] if name.endswith(".csv") else json.dumps(RETWEETS[name])
    assert get_column(open_table(tmp_path, name, content)) == [WHOLE]


def test_retweet_without_its_original_has_a_note(tmp_path):
    table = open_table(tmp_path, "t.jsonl", json.dumps({"text": CUT, "quote": {"text": SHARK * 5}}))
    (post,) = (read_post(table, row, None) for row in table)
    assert (post.text, post.notes) == (CUT, (TRUNCATED_RETWEET_NOTE,))


@given(st.lists(TEXTS, min_size=1, max_size=4))
def test_any_text_survives_a_meta_export(tmp_path_factory, texts):
    messages = [{"sender_name": "Zoë", "content": text} for text in texts]
    table = open_table(
        tmp_path_factory.getbasetemp(), "t.json", dump_as_meta({"messages": messages})
    )
    assert [row.cells for row in table] == [["Zoë", text] for text in texts]


ATTACHMENTS = [{"data": [{"media": {"uri": "a.jpg", "description": "Café"}}]}]
FACEBOOK = {"timestamp": 1, "title": "A shared a post."}


@pytest.mark.parametrize(
    ("document", "images"),
    [
        ([FACEBOOK | {"data": [{"update_timestamp": 1}, {"post": "Café"}]}], ()),
        ([FACEBOOK | {"data": [], "attachments": ATTACHMENTS}], ("a.jpg",)),
        ({"comments_v2": [FACEBOOK | {"data": [{"comment": {"comment": "Café"}}]}]}, ()),
        ([{"media": [{"uri": "a.jpg", "creation_timestamp": 1, "title": "Café"}]}], ("a.jpg",)),
        (
            {
                "messages": [
                    {"content": "Café", "photos": [{"uri": "a.jpg"}], "videos": [{"uri": "b.mp4"}]}
                ]
            },
            ("a.jpg", "b.mp4"),
        ),
    ],
)
def test_meta_layouts(tmp_path, document, images):
    table = open_table(tmp_path, "t.json", dump_as_meta(document))
    (row,) = table
    assert (table.get_text(row, "text"), table.get_images(row).sources) == ("Café", images)


def test_only_mojibake_is_repaired_in_a_csv(tmp_path):
    texts = ["Não há água em SÃO PAULO", "Акула плывёт по трассе"]
    content = "\n".join(["text", *texts, texts[1].encode().decode("latin-1")])
    assert get_column(open_table(tmp_path, "t.csv", content, encoding="utf-8")) == [
        *texts,
        texts[1],
    ]


@pytest.mark.parametrize("prefix", CHAT_PREFIXES)
def test_chat_in_each_locale(tmp_path, prefix):
    lines = [
        f"{prefix}Messages and calls are end-to-end encrypted.",
        f'{prefix}Account A: Warning: sharks, "real" ones',
        "",
        "on 3/2/24, 09:14",
        f"{prefix}+1 555 0100: <Media omitted>",
        f"{prefix}Account B: No; really <This message was edited>",
    ]
    table = open_table(tmp_path, "chat.txt", "\ufeff" + "\r\n".join(lines))
    assert get_column(table) == ['Warning: sharks, "real" ones\n\non 3/2/24, 09:14', "No; really"]
    assert [(row.number, row.cells[2]) for row in table] == [(2, "Account A"), (6, "Account B")]


@pytest.mark.parametrize(
    "content",
    [
        "3/2/24, 09:14 - A: IMG-1.jpg (Datei angehängt)\nA shark",
        "[3/2/24, 09:14:00] Group: \u200eA added you\n"
        "\u200e[3/2/24, 09:14:05] A: \u200eimage omitted\n"
        "\u200e[3/2/24, 09:14:09] A: A shark \u200e<attached: IMG-1.jpg>",
    ],
)
def test_chat_attachment(tmp_path, content):
    table = open_table(tmp_path, "chat.txt", content)
    (row,) = table
    assert (table.get_text(row, "text"), table.get_images(row).sources) == (
        "A shark",
        ("IMG-1.jpg",),
    )


@given(
    st.lists(
        st.lists(
            st.tuples(TEXTS, st.sampled_from([", ", ": ", "\n", " - "])), min_size=1, max_size=3
        ),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from(CHAT_PREFIXES),
)
def test_any_message_survives_a_chat(tmp_path_factory, messages, prefix):
    texts = ["".join(map("".join, parts)) + "end" for parts in messages]
    content = "".join(f"{prefix}Account A: {text}\n" for text in texts)
    table = open_table(tmp_path_factory.getbasetemp(), "chat.txt", content, encoding="utf-8")
    assert [table.get_cell(row, "text") for row in table] == texts
