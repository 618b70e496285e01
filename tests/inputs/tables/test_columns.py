import json

import pytest

from gramufen import InputError
from gramufen.inputs.tables.options import AmbiguousTableError
from tests.inputs.tables.helpers import SHARK, get_column, open_table

TWEET = {"id_str": "1", "edit_info": {"initial": {"ids": ["1"]}}, "full_text": SHARK}
RICH = [{"type": "bold", "text": "A shark"}, SHARK.removeprefix("A shark")]
EXPORTS = {
    "x_archive.jsonl": json.dumps({"tweet": TWEET}),
    "tweets.js": "window.YTD.tweets.part0 = " + json.dumps([{"tweet": TWEET}], indent=1),
    "zeeschuimer.ndjson": json.dumps({"item_id": "1", "data": {"legacy": TWEET}}),
    "telegram.jsonl": json.dumps({"id": 1, "type": "message", "text": RICH}),
    "telegram.json": json.dumps({"name": "Chat", "messages": [{"text": RICH}]}, indent=1),
    "api_pages.jsonl": json.dumps({"data": [{"text": SHARK}], "meta": {"result_count": 1}}),
    "bluesky.jsonl": json.dumps({"post": {"author": {"text": "me"}, "record": {"text": SHARK}}}),
    "quoting.jsonl": json.dumps({"quoted_status": {"full_text": "Not this"}, "text": SHARK}),
    "apify.json": json.dumps([{"id": 1, "text": SHARK}], indent=1),
    "apify_oneline.jsonl": json.dumps([{"id": 1, "text": SHARK}]),
    "apify.csv": f"id,url,text,fullText\n1,https://example.org,A shark swims on the…,{SHARK}",
    "4cat.csv": f"id,thread_id,link,body,source,urls,images\n1,1,l,{SHARK},Web,,https://example.org",
    "crowdtangle.csv": f"URL,Link,Photo,Title,Description,Image Text\nu,l,p,,{SHARK},",
    "checks.csv": f'claim,headline,rating\n{SHARK},"No, a shark did not",False',
    "flattened.csv": f"user.description,tweet.full_text\nAbout me,{SHARK}",
    "pandas.csv": f'id,tweet\n1,"{TWEET}"',
    "long_tweet.json": json.dumps({"data": [{"text": "A shark…", "note_tweet": {"text": SHARK}}]}),
    "meltwater.csv": f"Headline,URL,Hit Sentence\n,u,{SHARK}",
    "unclosed.csv": f"body\n<P ALIGN=left>{SHARK}<img src=a.png>",
    "mastodon.jsonl": json.dumps(
        {"content": '<p>A <a href="x"><b>sh</b>ark</a>' + RICH[1] + "</p>"}
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_exports_give_the_words_of_the_post(tmp_path, name):
    assert get_column(open_table(tmp_path, name, EXPORTS[name])) == [SHARK]


POSTS = [{"text": SHARK}, {"text": "A bridge"}]
LAYOUTS = {
    "status.json": {"message": "success", "data": {"list": POSTS}},
    "quoted_beside.json": {"data": POSTS, "includes": {"tweets": [{"text": "Not this"}]}},
    "search.json": {"hits": {"total": 2, "hits": [{"_source": post} for post in POSTS]}},
    "reddit.json": {"data": {"children": [{"data": {"title": post["text"]}} for post in POSTS]}},
    "outbox.json": {"orderedItems": [{"object": {"content": post["text"]}} for post in POSTS]},
    "pages.json": [{"data": [post]} for post in POSTS],
    "threads.json": [post | {"children": [{"text": "A reply"}]} for post in POSTS],
    "comments.json": [{"title": post["text"], "comments": [{"body": "No"}]} for post in POSTS],
    "by_id.json": dict(zip(["a1", "b2"], POSTS, strict=True)),
    "by_column.json": {"id": {"0": 7, "1": 8}, "text": {"0": SHARK, "1": "A bridge"}},
    "lists.json": {"id": [7, 8], "text": [SHARK, "A bridge"]},
    "split.json": {"columns": ["text"], "index": [0, 1], "data": [[SHARK], ["A bridge"]]},
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_posts_are_found_wherever_json_keeps_them(tmp_path, name):
    assert get_column(open_table(tmp_path, name, json.dumps(LAYOUTS[name]))) == [SHARK, "A bridge"]


def test_the_short_text_stands_in_where_there_is_no_full_one(tmp_path):
    records = [{"text": "A shark…", "extended_tweet": {"full_text": SHARK}}, {"text": "Short"}]
    assert get_column(open_table(tmp_path, "t.json", json.dumps(records))) == [SHARK, "Short"]


def test_broken_html_is_still_read(tmp_path):
    (text,) = get_column(open_table(tmp_path, "t.csv", f"body\n<p>{SHARK}<![odd x]></p>"))
    assert SHARK in text


def test_only_html_loses_its_tags(tmp_path):
    texts = ["<p>One &amp; two</p><p>three<br>four</p><style>p {}</style>", "1 < 2 <3 [sic] {ok}"]
    table = open_table(tmp_path, "t.json", json.dumps([{"body": text} for text in texts]))
    assert get_column(table) == ["One & two\nthree\nfour", texts[1]]


@pytest.mark.parametrize(
    ("name", "content", "choices"),
    [
        ("t.csv", f"tweet,caption\nother,{SHARK}", ["tweet", "caption"]),
        ("t.csv", f"text,text\nother,{SHARK}", ["text", "text_2"]),
        ("t.jsonl", json.dumps({"n": 1, "a": {"words": SHARK}}), ["n", "a.words"]),
        ("t.jsonl", json.dumps({"edges": [{"text": SHARK}]}), ["edges", "edges.0.text"]),
        ("t.jsonl", json.dumps({"tweet": {"n": 1, "words": SHARK}}), ["tweet.n", "tweet.words"]),
    ],
)
def test_the_user_names_an_ambiguous_column(tmp_path, name, content, choices):
    with pytest.raises(AmbiguousTableError, match="--column text=NAME") as raised:
        get_column(open_table(tmp_path, name, content))
    assert raised.value.choices == choices
    assert get_column(open_table(tmp_path, name, content, columns={"text": choices[-1]})) == [SHARK]
    with pytest.raises(InputError, match="no column 'typo'"):
        open_table(tmp_path, name, content, columns={"text": "typo"})


def test_a_bad_line_of_json_is_one_bad_row(tmp_path):
    table = open_table(tmp_path, "t.jsonl", '{"text": "cut\n{"text": "whole"}\n7\n')
    assert [bool(row.fault) for row in table] == [True, False, True]


def test_each_role_has_its_column(tmp_path):
    table = open_table(tmp_path, "t.csv", "text,Claim,Verdict,URL,Link,source\na,b,c,d,e,f")
    roles = ["text", "claim", "rating", "label", "url", "source", "publisher"]
    assert "".join(get_column(table, role)[0] for role in roles) == "abccdf"
