"""Seeded prose in several scripts: made-up words among real function words and real labels."""

# ruff: noqa: RUF001

import random
from functools import cache
from itertools import accumulate
from typing import NamedTuple


class Language(NamedTuple):
    consonants: str
    vowels: str  # Empty where a letter is a syllable, or vowels go unwritten.
    space: str
    stop: str
    function_words: str
    loading: str
    buy: str
    missing: str
    consent: str


LANGUAGES = {
    "en": Language(
        *("bcdfghlmnprstvw", "aeiou", " ", ". "),
        "the of and to in a is that for it with on",
        "Loading...",
        "Add to basket",
        "Page not found. We could not find what you were looking for. Try the menu.",
        "We value your privacy. We and our partners store cookies on your device to show you "
        "advertising and to measure our audience. You can change your mind at any time.",
    ),
    "de": Language(
        *("bdfghklmnrstwz", "aeiouäöü", " ", ". "),
        "der die und in den von zu das mit sich ist auf",
        "Wird geladen …",
        "In den Warenkorb",
        "Seite nicht gefunden. Der gesuchte Inhalt ist leider nicht mehr verfügbar.",
        "Wir brauchen Ihre Zustimmung. Wir und unsere Partner speichern Cookies auf Ihrem Gerät, "
        "um Werbung anzuzeigen. Sie können Ihre Einwilligung jederzeit widerrufen.",
    ),
    "fr": Language(
        *("bcdfjlmnprstv", "aeiouéè", " ", ". "),
        "de la le et les des en un du une que est",
        "Chargement…",
        "Ajouter au panier",
        "Page introuvable. Le contenu que vous cherchez a été déplacé ou supprimé.",
        "Votre vie privée compte. Avec nos partenaires, nous utilisons des cookies pour mesurer "
        "notre audience et afficher de la publicité. Vous pouvez changer d'avis à tout moment.",
    ),
    "ru": Language(
        *("бвгдзклмнпрстч", "аеиоуыя", " ", ". "),
        "и в не на что с по как это из за для",
        "Загрузка…",
        "В корзину",
        "Страница не найдена. Возможно, она была удалена или перемещена.",
        "Мы ценим вашу конфиденциальность. Мы и наши партнёры используем файлы cookie для показа "
        "рекламы и анализа посещаемости. Вы можете отозвать согласие в любое время.",
    ),
    "ar": Language(
        *("ابتجحدرسشصعفقكلمنهوي", "", " ", ". "),
        "في من على أن إلى عن مع هذا التي كان",
        "جارٍ التحميل…",
        "أضف إلى السلة",
        "الصفحة غير موجودة. لم نتمكن من العثور على ما تبحث عنه.",
        "نحن نحترم خصوصيتك. نستخدم نحن وشركاؤنا ملفات تعريف الارتباط لعرض الإعلانات وقياس "
        "الجمهور. يمكنك سحب موافقتك في أي وقت.",
    ),
    "th": Language(
        *("กขคงจชดตทนบปพมยรลวสห", "าิีุูะ", "", " "),
        "ที่ และ ใน ของ เป็น การ มี ได้ ให้ ไม่",
        "กำลังโหลด…",
        "หยิบใส่ตะกร้า",
        "ไม่พบหน้าที่คุณต้องการ หน้านี้อาจถูกลบหรือย้ายไปแล้ว",
        "เราให้ความสำคัญกับความเป็นส่วนตัวของคุณ เราและพันธมิตรใช้คุกกี้เพื่อแสดงโฆษณา คุณถอนความยินยอมได้ทุกเมื่อ",
    ),
    "zh": Language(
        *("".join(map(chr, range(0x4E00, 0x5A00, 3))), "", "", "。"),
        "的 了 在 是 和 有 也 不 这 与",
        "加载中…",
        "加入购物车",
        "页面未找到。您访问的页面不存在或已被删除。",
        "我们重视您的隐私。我们和合作伙伴使用 Cookie 来展示广告并统计访问量。您可以随时撤回同意。",
    ),
    "ja": Language(
        *("".join(map(chr, [*range(0x30A2, 0x30F3), *range(0x6700, 0x6900, 2)])), "", "", "。"),
        "の に は を た が で て と です",
        "読み込み中…",
        "カートに入れる",
        "ページが見つかりません。お探しのページは移動または削除されました。",
        "当サイトは広告の表示とアクセス解析のためにクッキーを使用します。同意はいつでも撤回できます。",
    ),
    "ko": Language(
        *("".join(map(chr, range(0xAC00, 0xD7A3, 28))), "", " ", ". "),
        "그 이 및 수 있다 등 또한 위해 대한 한다",
        "불러오는 중…",
        "장바구니에 담기",
        "페이지를 찾을 수 없습니다. 주소가 바뀌었거나 삭제되었습니다.",
        "당사와 파트너는 광고를 표시하고 방문을 분석하기 위해 쿠키를 사용합니다. "
        "동의는 언제든지 철회할 수 있습니다.",
    ),
}
VOCABULARY = 4_000
# Words recur as they do in real prose, so that sound pages have some in common.
ZIPF = list(accumulate(1 / (rank + 3) for rank in range(VOCABULARY)))


@cache
def vocabulary(code):
    language, rng = LANGUAGES[code], random.Random(code)
    lengths = (3, 4, 5, 6) if code == "ar" else (2, 2, 3)
    found = dict.fromkeys(language.function_words.split())
    while len(found) < VOCABULARY:
        syllables = (
            rng.choice(language.consonants) + rng.choice(language.vowels or [""])
            for _ in range(rng.choice(lengths))
        )
        found["".join(syllables)] = None
    return list(found)


def nouns(rng, code, count):
    return rng.choices(vocabulary(code)[20:], k=count)


def name(rng, code, fewest=1, most=2):
    return LANGUAGES[code].space.join(nouns(rng, code, rng.randint(fewest, most))).capitalize()


def sentence(rng, code, fewest=8, most=22):
    words = rng.choices(vocabulary(code), cum_weights=ZIPF, k=rng.randint(fewest, most))
    return LANGUAGES[code].space.join(words).capitalize() + LANGUAGES[code].stop


def paragraph(rng, code):
    return "".join(sentence(rng, code) for _ in range(rng.randint(2, 5)))
