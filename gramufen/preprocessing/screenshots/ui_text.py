"""Classification of the UI text around a post: clocks, dates, handles, counts and buttons."""

from functools import lru_cache

import regex

from gramufen.preprocessing.ocr.counting import count_letters
from gramufen.preprocessing.ocr.lines import Line

MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|ene|abr|ago|dic|fev|mai|set|out|dez"
TIMESTAMP = regex.compile(
    rf"""
      \b \d{{1,2}} : \d\d (?: \s? [ap]\.?\s?m \b )?
    | \b \d{{1,2}} \s (?:de\s)? (?:{MONTHS}) \p{{L}}* | \b (?:{MONTHS}) \p{{L}}* \.? \s \d{{1,2}} \b
    | \b \d{{1,4}} [-/.] \d{{1,2}} [-/.] \d{{1,4}} \b
    | \b \d{{1,2}} \s? (?: [smhdw] | mins? | hrs? | (?:minut|hour|hora|day|d[ií]a|week)\p{{L}}* ) \b
    | \b (?: yesterday | just\snow | ayer | ontem ) \b
    | \b \d{{1,2}} \s? (?: ч | мин | год | س | د | ساعة | ساعت | घंटे | मिनट | ঘণ্টা | 시간 | 분 | ชม
        | ώρ | שעות | giờ | phút ) \b
    | \d+ (?:分钟|小时|天)前 | \d+月\d+日 | 昨天 | 刚刚
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
HANDLE = regex.compile(r"(?<!\w)@[\w.]+")
UI_WORDS = """
    follow following followers subscribe like likes liked comment comments share shares send reply
    replies repost reposts reposted retweet retweets retweeted quote quotes tweet tweets post posts
    view views bookmark bookmarks translate translation translated
    subscribers members join save show see more all most relevant write add
    your home search explore notifications messages message type profile trends trending forwarded
    many times edited sponsored promoted public online published updated today ago others twitter
    iphone android web app lte wifi 3g 4g 5g
    seguir gusta comentar comentarios compartir compartido veces responder respuestas enviar citas
    ver más traducir traducción reenviado muchas hace visualizaciones inicio publicación
    curtir curtidas comentários compartilhar compartilhamentos mais encaminhada frequência há
    aime commenter commentaires partager partages répondre suivre vues transféré
    gefällt kommentieren kommentare teilen antworten folgen weitergeleitet
    нравится комментировать комментарии комментариев поделиться ответить подписаться просмотров
    репостов подобається коментувати поширити відповісти
    أعجبني إعجاب تعليق تعليقات مشاركة مشاركات رد متابعة مشاهدة پسندیدن نظر اشتراک پاسخ بازدید
    लाइक कमेंट शेयर टिप्पणी जवाब फ़ॉलो লাইক কমেন্ট মন্তব্য শেয়ার விருப்பம் கருத்து பகிர்
    좋아요 댓글 공유 공유하기 답글 팔로우 조회수 ถูกใจ แสดงความคิดเห็น ความคิดเห็น แชร์ ตอบกลับ ติดตาม
    αρέσει σχόλιο σχόλια κοινοποίηση απάντηση לייק אהבתי תגובה תגובות שיתוף thích bình luận chia sẻ
""".split()
STOP_WORDS = "a at and by for on me de las los às com j mir μου करें করুন 달기".split()
UI_WORD = regex.compile(
    r"\b\L<words>\b|转发|评论|点?赞|关注|分享|收藏|回复|阅读|微博正文|来自.{0,20}",
    regex.IGNORECASE,
    words=UI_WORDS,
)
FILLER = regex.compile(
    r"\d[\d.,]*\s?(?:[kmb万]|mil)?\b|\b\L<words>\b|\b\p{Latin}\b",  # An icon becomes a letter.
    regex.IGNORECASE,
    words=STOP_WORDS,
)
UI_PHRASE = regex.compile(
    r"""
      ^liked\sby\b | \b (?:and|y|e|et|und) \s (?:outras\s)? [\d.,]+ \s? (?:[km]|mil)?
        \s (?:others|más|personas\smás|pessoas|autres|weitere) $
    | [·•] \s? (?:follow|following|join|seguir|suivre|folgen) $
    | ^replying\sto\b | ^en\srespuesta\sa\b | ^em\sresposta\sa\b | ^forwarded\sfrom\b
    | \b (?:reposted|retweeted) $ | ^\W* (?:breaking\snews|live|última\shora) \W*$
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
CLOCK = regex.compile(r"\d{1,2}:\d\d(?:\s?[ap]\.?\s?m\.?)?", regex.IGNORECASE)
CREDIT = regex.compile(
    r"©|\bcopyright\b|rights reserved|^(?:photo|foto|image|credit|source)\w*(?::| by\b)"
    r"|^(?:https?://)?[\w-]+(?:\.[\w-]+)*\.\p{L}{2,}(?:/\S*)?$",
    regex.IGNORECASE,
)
# A chat app puts the time and the delivery marks at the end of a message's last line.
MESSAGE_TIME = regex.compile(
    rf"(?<!\b(?:at|by|until|from|to|las?|[àa]s|à|um))\s{CLOCK.pattern}[^\w.!?]*$", regex.IGNORECASE
)
FORWARDING_LABELS = """
    forwarded, forwarded many times, forwarded message, frequently forwarded
    reenviado, reenviado muchas veces, encaminhada, encaminhada com frequência
    transféré, transféré plusieurs fois, transféré de nombreuses fois
    weitergeleitet, häufig weitergeleitet, inoltrato, inoltrato molte volte
    doorgestuurd, vaak doorgestuurd, diteruskan, diteruskan berkali-kali
    iletildi, birçok kez iletildi, przekazano, przekazano wiele razy
    переслано, пересланное сообщение, переслано много раз, переслано багато разів
    محولة, تمت إعادة توجيهها, تمت إعادة توجيهها عدة مرات, هدایت شده, چندین بار هدایت شده
    फ़ॉरवर्ड किया गया, कई बार फ़ॉरवर्ड किया गया, ফরোয়ার্ড করা হয়েছে, অনেকবার ফরোয়ার্ড করা হয়েছে
    முன்னனுப்பப்பட்டது, பலமுறை முன்னனுப்பப்பட்டது, 전달됨, 여러 번 전달됨, ส่งต่อแล้ว, ส่งต่อหลายครั้ง
    προωθημένο, προωθήθηκε πολλές φορές, הועברה, הועברה פעמים רבות
    đã chuyển tiếp, đã chuyển tiếp nhiều lần
"""
# The label's arrow becomes up to two characters, and its small italics cause errors.
FORWARDING_LABEL = regex.compile(
    r"\W*(?:\w{1,2}\W*)?(?:(?:\L<long_labels>){e<=2}|\L<labels>)[^\w.!?]*|\W*已?(?:多次)?转发(?:多次)?",
    regex.IGNORECASE,
    labels=(labels := regex.split(r"\s*[,\n]\s*", FORWARDING_LABELS.strip())),
    long_labels=[label for label in labels if len(label) > 14],
)
DATELINE = regex.compile(r"\b(?:published|updated|publicado|actualizado|atualizado)\b", regex.I)


@lru_cache(4096)
def is_ui_text(line: Line) -> bool:
    """Whether almost nothing remains of `line` once the kinds of UI word are removed."""
    if line.text is None:
        return False
    if UI_PHRASE.search(line.text) or is_forwarding_label(line):
        return True
    remainder = _remove_ui_words(HANDLE.sub(" ", line.text))
    return count_letters(remainder) <= 0.2 * count_letters(line.text) or is_byline(line)


@lru_cache(4096)
def is_byline(line: Line) -> bool:
    """A handle or a timestamp that is alone, or fainter than the name before it."""
    match = HANDLE.search(line.text or "") or TIMESTAMP.search(line.text or "")
    if line.text is None or match is None:
        return False
    prefix = _remove_ui_words(line.text[: match.start()])
    suffix = _remove_ui_words(line.text[match.end() :])
    if count_letters(suffix) > 2:
        return False
    has_separator = HANDLE.search(line.text) and regex.search(r"\S[\s.…]*[·•]", line.text)
    is_message = CLOCK.fullmatch(match[0]) and not regex.search(r"[·•]", line.text)
    is_faint_suffix = line.has_faint_end and not is_message
    return count_letters(prefix) <= 2 or is_faint_suffix or bool(has_separator)


def is_entry_header(line: Line) -> bool:
    """A byline that starts a post or a comment. An article's date or a message's time does not."""
    text = line.text or ""
    is_message_time = not regex.search(r"\w\w", CLOCK.sub("", text))
    return is_byline(line) and not is_message_time and not DATELINE.search(text)


def is_reaction_row(line: Line) -> bool:
    """The counts or buttons that end a post."""
    text = line.text or ""
    if not is_ui_text(line) or is_forwarding_label(line) or DATELINE.search(text):
        return False
    return bool(UI_WORD.search(text) or not TIMESTAMP.search(text))


@lru_cache(4096)
def is_forwarding_label(line: Line) -> bool:
    text = line.text or ""
    return len(text) < 40 and bool(FORWARDING_LABEL.fullmatch(text))


def is_credit(line: Line) -> bool:
    return bool(CREDIT.search(line.text or ""))


def find_handle(line: Line) -> str | None:
    match = HANDLE.search(line.text or "")
    return match[0] if match else None


def has_message_time(line: Line) -> bool:
    return bool(MESSAGE_TIME.search(line.text or ""))


def remove_message_time(text: str) -> str:
    return MESSAGE_TIME.sub("", text)


def _remove_ui_words(text: str) -> str:
    for pattern in TIMESTAMP, UI_WORD, FILLER:
        text = pattern.sub(" ", text)
    return text
