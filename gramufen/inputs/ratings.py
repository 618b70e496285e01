"""The polarity of a fact-checker's rating. Mixed and unknown ratings have none."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

Polarity = Literal["false", "true"]

FALSE_RATINGS = {
    "English": """false, fake, fake news, mostly false, partly false, partially false, barely true,
        largely false, pants on fire, pants fire, misleading, miscaptioned, misattributed,
        misrepresented, mislabeled, mislabelled, altered, edited, doctored, manipulated, morphed,
        photoshopped, fabricated, fabrication, forged, faked, staged, digitally altered,
        digitally manipulated, digitally created, ai generated, ai manipulated, ai altered,
        deepfake, hoax, scam, lie, incorrect, inaccurate, mostly inaccurate, wrong, untrue,
        not true, not real, not correct, not accurate, not legit, not authentic, unfounded,
        baseless, debunked, fiction, bogus, out of context, false context, wrong context,
        false connection, false attribution, incorrect attribution, wrong attribution,
        misinformation, disinformation, rumor, rumour, three pinocchios, four pinocchios,
        3 pinocchios, 4 pinocchios, bottomless pinocchio""",
    "Spanish": """falso, falsa, falsos, falsas, bulo, engañoso, engañosa, mentira, manipulado,
        manipulada, alterado, alterada, montaje, fuera de contexto, sacado de contexto,
        descontextualizado, descontextualizada, parcialmente falso, parcialmente falsa,
        insostenible, estafa, timo, desinformación, generado con ia, no es cierto, no es verdad""",
    "Portuguese": """enganoso, enganosa, enganador, distorcido, boato, montagem, golpe, errado,
        fora de contexto, insustentável, pimenta na língua, não é verdade, adulterado""",
    "French": """faux, fausse, plutôt faux, partiellement faux, intox, infox, trompeur, trompeuse,
        canular, hors contexte, photomontage, montage, détourné, détournée, truqué, truquée,
        manipulé, manipulée, retouchée, décontextualisé, décontextualisée, erroné, arnaque,
        infondé, désinformation""",
    "German": """falsch, größtenteils falsch, teilweise falsch, überwiegend falsch, irreführend,
        frei erfunden, erfunden, manipuliert, fälschung, gefälscht, falscher kontext,
        falschmeldung, falsche überschrift, stimmt nicht, betrug""",
    "Italian": """bufala, fuorviante, fuori contesto, panzana pazzesca, pinocchio andante,
        modificata, modificato, manipolata, manipolato, alterata, alterato""",
    "Dutch": "onwaar, niet waar, onjuist, misleidend, nep, grotendeels onwaar, klopt niet",
    "Nordic, Finnish": """falskt, falsk, feil, helt feil, faktisk helt feil, faktisk delvis feil,
        vilseledande, forkert, väärin, epätosi""",
    "Baltic": "melas, netiesa, aplami, nepatiesība, maldinoši",
    "Polish": "fałsz, fałszywe, częściowy fałsz, manipulacja, nieprawda, przeróbka",
    "Czech, Slovak": "nepravda, nepravdivé, zavádějící, zavádzajúce",
    "South Slavic": """netočno, netačno, neistina, lažna vijest, lažna vest, dezinformacija, laž,
        lažno, ne drži, невярно, невистина, лага, подвеждащо, фалшива новина, неистина""",
    "Albanian": "e pavërtetë, i pavërtetë, e rreme, i rremë, gënjeshtër",
    "Romanian, Hungarian": "fals, parțial fals, înșelător, hamis, félrevezető, álhír, nem igaz",
    "Greek": "ψευδές, ψευδής, παραπληροφόρηση, παραπλανητικό, αλλοιωμένη, ψευδής ισχυρισμός",
    "Russian, Ukrainian, Kazakh": """ложь, фейк, неправда, манипуляция, дезинформация, подделка,
        неверно, брехня, маніпуляція, дезінформація, фотофейк, відеофейк, жалған""",
    "Georgian, Armenian": "მცდარი, ტყუილი, ყალბი, მეტწილად მცდარი, სიცრუე, կեղծ, սուտ",
    "Turkish, Azerbaijani": "yanlış, yalan, yanıltıcı, sahte, uydurma, asılsız, montaj, saxta",
    "Arabic": """خطأ, خاطئ, زائف, كاذب, مضلل, مفبرك, خادع, غير صحيح, زائف جزئيا, مركب, مزيف,
        مزور, ملفق, معدل, تضليل""",
    "Hebrew": "שקר, לא נכון, פייק, מטעה",
    "Persian, Urdu": "نادرست, گمراه کننده, شاخدار, جعلی, دروغ, غلط, جھوٹ, گمراہ کن",
    "Hindi, Marathi": "गलत, ग़लत, झूठ, झूठा, फर्जी, फ़र्ज़ी, फेक, भ्रामक, असत्य, खोटे, चूक",
    "Bengali, Gujarati, Punjabi": "মিথ্যা, ভুল, ভুয়া, বিভ্রান্তিকর, বিকৃত, ખોટું, ભ્રામક, ਗਲਤ, ਫਰਜ਼ੀ",
    "Dravidian, Sinhala": "தவறு, பொய், வதந்தி, తప్పు, ಸುಳ್ಳು, ತಪ್ಪು, തെറ്റ്, വ്യാജം, අසත්‍ය",
    "Indonesian, Malay": """salah, hoaks, keliru, sesat, menyesatkan, palsu, disinformasi,
        misinformasi, fitnah, tidak benar, dimanipulasi, penipuan, tiruan""",
    "Filipino, Thai, Vietnamese": """hindi totoo, peke, ปลอม, ข่าวปลอม, เท็จ, ข่าวบิดเบือน,
        tin giả, sai sự thật""",
    "Swahili": "uongo, si kweli, feki",
    "Chinese": """假, 虚假, 虛假, 谣言, 謠言, 假新闻, 假新聞, 假消息, 伪造, 偽造,
        错误, 錯誤, 部分錯誤, 部分错误, 误导, 誤導, 不实, 不實, 失实, 失實""",
    "Japanese, Korean": """誤り, 虚偽, 不正確, ミスリード, デマ, フェイク,
        거짓, 대체로 거짓, 사실 아님, 전혀 사실 아님, 대체로 사실 아님""",
}
TRUE_RATINGS = {
    "English": """true, mostly true, real, real news, correct, mostly correct, accurate,
        mostly accurate, correct attribution, legit, genuine, authentic, not fake, non rumor,
        non rumour, geppetto checkmark, largely true, largely accurate""",
    "Spanish, Portuguese": "verdadero, verdadera, cierto, verdad, verdadeiro, verdadeira, verdade",
    "French, Italian": "vrai, plutôt vrai, vero, notizia vera",
    "German, Dutch, Nordic": """wahr, richtig, größtenteils richtig, waar, juist, sant,
        faktisk helt sant""",
    "Slavic": "prawda, pravda, točno, tačno, istina, правда, вярно, вистина",
    "Romanian, Hungarian, Greek, Turkish": "adevărat, igaz, αληθές, doğru",
    "Arabic, Persian, Urdu": "صحيح, درست, سچ",
    "Indic": "सच, सही, सत्य, সত্য, உண்மை, నిజం",
    "Indonesian, Filipino, Thai": "benar, totoo, จริง, ข่าวจริง",
    "Chinese": "真, 真实, 真實, 属实, 屬實, 正确, 正確, 非谣言, 非謠言, 真新闻, 真新聞",
    "Japanese, Korean": "ほぼ正確, 사실, 대체로 사실",
}
# Ratings without a polarity that do not weaken a false rating when joined to it.
CONTEXT_RATINGS = ("missingcontext", "lackscontext", "needscontext", "noevidence")
# The start of a sentence whose predicate is the rating: "This is false", "C'est faux".
SENTENCE_PREFIX = re.compile(
    r"^(?:(?:this|that|it|(?:the|this) claim)(?: is|'s)|c'est|(?:esto )?es|(?:isso )?é|è|das ist"
    r"|это|(?:our )?(?:rating|verdict|ruling|fact[ -]check):) "
)
# What a false rating is said of: "Altered video". A "Real video" may have a false caption.
SUBJECT_NOUN = re.compile(
    r"\b(?:an?|photos?|photographs?|pictures?|images?|videos?|audio|media|screenshot|content|claim"
    r"|headline|caption|quote|story|information|news|foto|imagen|imagem|immagine|vid[eé]o|vídeo"
    r"|bild|noticia|notícia|notizia|contenido|conteúdo|contenu|konten|informasi)\b"
)
RATING_SEPARATOR = re.compile(r"[/,&+|]|\s(?:and|or|y|e|et|und|dan)\s")
# What separates a rating from its explanation: "False. The photo is from 2012."
EXPLANATION_SEPARATOR = re.compile(r"[.:;!。：(]|\s[-–—]\s")
DATA_SET_LABEL = re.compile(r"(.+) \(label of the .+ data set\)")


def format_data_set_label(label: str, data_set: str) -> str:
    """Mark a rating that a data set's authors assigned, and not the check's publisher."""
    return f"{label} (label of the {data_set} data set)"


@lru_cache(maxsize=4096)
def get_rating_polarity(rating: str | None) -> Polarity | None:
    """Return "false" for "Pants on Fire!", "true" for "Mostly True" and None for "Half True"."""
    text = DATA_SET_LABEL.sub(r"\1", rating or "").casefold().replace("’", "'").strip()
    text = SENTENCE_PREFIX.sub("", text)
    if polarity := _POLARITIES.get(_normalize_rating(text)):
        return polarity
    # An explanation can qualify "True", so only a false rating is read from the first clause.
    first_clause, *explanation = EXPLANATION_SEPARATOR.split(text, maxsplit=1)
    if any(_POLARITIES.get(_normalize_rating(clause)) == "true" for clause in explanation):
        return None  # "Rumor: true"
    return "false" if _is_false_compound(first_clause) else None


def _is_false_compound(text: str) -> bool:
    """Whether `text` joins only false ratings, as in "Misleading/partly false"."""
    parts = {
        _normalize_rating(SUBJECT_NOUN.sub("", part)) for part in RATING_SEPARATOR.split(text)
    }.difference(["", *CONTEXT_RATINGS])
    return {_POLARITIES.get(part) for part in parts} == {"false"}


def _normalize_rating(rating: str) -> str:
    """Remove case, accents, spaces and punctuation but for "?", since "True?" is no rating."""
    decomposed = unicodedata.normalize("NFKD", rating.casefold().replace("ı", "i"))
    return "".join(
        character
        for character in decomposed
        if character == "?"
        or (unicodedata.category(character)[0] in "LMN" and not unicodedata.combining(character))
    )


def _parse_ratings(ratings_by_language: dict[str, str]) -> list[str]:
    return list(map(_normalize_rating, ",".join(ratings_by_language.values()).split(",")))


_POLARITIES: dict[str, Polarity] = dict.fromkeys(_parse_ratings(FALSE_RATINGS), "false")
_POLARITIES.update(dict.fromkeys(_parse_ratings(TRUE_RATINGS), "true"))
