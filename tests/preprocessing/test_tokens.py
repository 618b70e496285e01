import pytest
from hypothesis import given
from hypothesis import strategies as st

from gramufen import InputError, limits
from gramufen.preprocessing.tokens import tokenize_text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("RT @some_one: Don’t PANIC http://t.co/abc", "don't panic"),
        ("fish &amp; chips &lt;3", "fish chips 3"),
        ("#HurricaneSandy hits #NYC", "hurricane sandy hits nyc"),
        (r"one\ntwo http: \/\/t.co\/abc pic.twitter.com/x", "one two"),
        ("wow😀👨‍👩‍👧🇳🇵", "wow 😀 👨‍👩‍👧 🇳🇵"),
        ("3.5 million, 1,000 more", "3.5 million 1,000 more"),
        ("ＦＵＬＬ wi\u200bdth", "full width"),
        ("Привет мир नमस्ते مرحبا", "привет мир नमस्ते مرحبا"),
        ("今天天气http://t.cn/abc很好", "今天天气 很 好"),
        ("mail me@example.org", "mail me example org"),
        ("https://example.org/a?b=c @user …", ""),
        ("&#" + "9" * 5000 + "; fine", "fine"),
    ],
)
def test_words(text, words):
    assert tokenize_text(text).words == tuple(words.split())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("น้ำท่วมกรุงเทพ", "น้ำ ท่วม กรุงเทพ"),
        ("ນ້ຳຖ້ວມວຽງຈັນ", "ນ້ຳ ຖ້ວມ ວຽງຈັນ"),
        ("ទឹកជំនន់នៅភ្នំពេញ", "ទឹកជំនន់ នៅ ភ្នំពេញ"),
        ("မြို့မှာရေကြီးနေသည်", "မြို့ မှာ ရေကြီး နေသည်"),
        ("これは地震のニュースです", "これ は 地震 の ニュース です"),
    ],
)
def test_unspaced_scripts_are_cut_into_words_and_run_on_as_typed(text, words):
    passage = tokenize_text(text)
    assert passage.words == tuple(words.split())
    assert "".join(passage.pieces) == text


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("@example_news今天凌晨北京发生强烈地震请大家转发", "今天凌晨北京发生强烈地震请大家转发"),
        ("紧急@example自来水有毒千万不要喝，快转发", "紧急自来水有毒千万不要喝，快转发"),
        ("@example紧急通知:自来水有毒", "紧急通知:自来水有毒"),
        ("@example地震了 快跑", "地震了 快跑"),
        ("@某某日报今天凌晨北京发生强烈地震", "某某日报今天凌晨北京发生强烈地震"),
        ("真的吗//@example某某某:学校停课", "真的吗学校停课"),
        ("@某某某某市民生活小助手 学校停课（@某某_01）", "学校停课"),
        ("@exampleこれは地震です", "これは地震です"),
        ("@exampleน้ำท่วมกรุงเทพ", "น้ำท่วมกรุงเทพ"),
        ("@example지진이 났다", "지진이 났다"),
        ("@пример @josé hola", "hola"),
    ],
)
def test_a_mention_takes_only_its_handle(text, rest):
    assert tokenize_text(text) == tokenize_text(rest)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("99% for $5 at -3° or +2", "99% for $5 at -3° or +2"),
        ("5 € et 99 %, %50, ٩٩٪, ₹ 100", "5€ et 99% %50 ٩٩٪ ₹100"),
        ("in 2012 $7", "in 2012 $7"),
        ("covid-19 3-5% 4%-6% - 7", "covid 19 3 5% 4% 6% 7"),
        ("气温-3°涨50%", "气温 -3° 涨 50%"),
    ],
)
def test_a_number_keeps_its_signs(text, words):
    assert tokenize_text(text).words == tuple(words.split())


@pytest.mark.parametrize(
    "text", ["¿es verdad? ¡sí!", "هل هذا صحيح؟ نعم، صحيح", "यह सच है। हाँ॥", "น้ำท่วม ระวังด้วย"]
)
def test_other_scripts_keep_their_punctuation(text):
    assert "".join(tokenize_text(text).pieces) == text


def test_the_bare_passage_has_neither_signs_nor_other_scripts_marks():
    passage = tokenize_text("¿99% of $1,000.50? -3°, نعم؟")
    assert passage.strip_signs().pieces == ["99", " of", " 1,000.50?", " 3,", " نعم"]


def test_a_long_run_of_flags_is_read_in_pairs():
    assert tokenize_text("🇳🇵" * 15_000).words == ("🇳🇵",) * 15_000


def test_sentence_punctuation_stays_with_its_word():
    assert tokenize_text("“Really?!!!!” Yes, 真的！").pieces == ["really?!!", " yes,", "真的!"]


@pytest.mark.parametrize(
    "edited",
    [
        "【记者报道】学校明天停课，请大家注意",
        "记者报道学校明天停课，请大家注意 http://t.cn/zW1",
        "@某某人 记者报道学校明天停课，请大家注意",
        "记者报道学校明天停课http://t.cn/zW1，请大家注意",
    ],
)
def test_brackets_links_and_mentions_change_nothing(edited):
    assert tokenize_text(edited) == tokenize_text("记者报道学校明天停课，请大家注意")


def test_chinese_is_told_from_japanese_and_english():
    texts = "学校明天停课", "東京で大きな地震がありました", "school is closed"
    assert [tokenize_text(text).is_chinese for text in texts] == [True, False, False]


def test_the_limit():
    assert (
        len(tokenize_text("a " * (limits.MAX_TEXT_CHARACTERS // 2)))
        == limits.MAX_TEXT_CHARACTERS // 2
    )
    with pytest.raises(InputError, match="limit is 30,000"):
        tokenize_text("a" * (limits.MAX_TEXT_CHARACTERS + 1))


@given(st.text(st.characters(codec=None)))
def test_any_text_gives_clean_words_that_a_link_does_not_change(text):
    passage = tokenize_text(text)
    assert all(word and not word.isspace() and word.encode() for word in passage.words)
    assert len(passage.marks) == len(passage.pieces) == len(passage.strip_signs()) == len(passage)
    assert all(passage.strip_signs().words)
    assert tokenize_text(f"@someone {text} https://example.org/x") == passage


@pytest.mark.parametrize(
    ("text", "has_words"),
    [
        ("https://пример.рф/новости/акула", False),
        (" example.com \n bbc.co.uk/news ", False),
        ("http://t.cn/abc紧急通知", True),
        ("example.com is down", True),
        ("It ended.Then it began", True),
    ],
)
def test_a_text_of_links_alone_has_no_words(text, has_words):
    assert bool(tokenize_text(text)) == has_words
