"""Finds a site's legal pages, and their clauses on AI training or text and data mining.

The patterns match lower-case, unaccented text in four languages. Every repeat is bounded, so a
search takes time in proportion to the text.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple
from urllib.parse import unquote

from msgspec import Struct

from botstance._util.patterns import regex
from botstance.signals.page_facts import PageFacts, PageLink

Language = Literal["en", "de", "fr", "es"]

MOST_LINKS = 4
MOST_CLAUSES = 10
# One sentence of a contract can list a dozen bans before it comes to AI.
_REACH_BEFORE, _REACH_AFTER = 2000, 600
_LONGEST_QUOTE = 600
# Longer link texts and path segments are headlines, such as "Coming to terms with loss".
_MOST_WORDS_IN_A_NAME = 7

# The pages most likely to hold a clause come first.
_PAGE_NAMES = [
    regex(pattern)
    for pattern in (
        r"\b(?:tdm|text (?:and|und) data mining|nutzungsvorbehalt|fouille de textes)\b",
        r"\b(?:terms? ?(?:of ?(?:use|service)|(?:and )?conditions?)|conditions of use|tos|t cs?"
        r"|(?:user|visitor) agreement|nutzungsbedingungen|cgu"
        r"|conditions (?:generales )?d ?utilisation"
        r"|(?:terminos|condiciones) (?:generales )?(?:de |del |y )(?:uso|servicio|condiciones))\b"
        r"|^(?:(?:our|site|website|legal) )?(?:terms|terminos)$|^(?:privacy (?:and )?terms)$",
        r"\b(?:legal (?:notices?|information)|impressum|imprint|mentions? ?legales?"
        r"|avisos? ?legal(?:es)?"
        r"|nota legal|rechtliche hinweise|informations legales|informacion legal)\b"
        r"|^(?:legal|rechtliches)$",
        r"^(?:copyrights?|urheberrechte?|droits? d auteur|derechos de autor|intellectual property"
        r"|propriete intellectuelle|propiedad intelectual)(?: notice| policy| statement)?$",
        r"\b(?:agbs?|geschaftsbedingungen|conditions generales|condiciones generales|cgv"
        r"|acceptable use)\b|^(?:disclaimer|conditions|condiciones)$",
    )
]
_NOT_A_PAGE = (".pdf", ".doc", ".docx", ".zip", ".jpg", ".png")
_PAGE_SUFFIX = regex(r"\.[a-z]{3,5}$")
_WORD = regex(r"[a-z0-9]+")


def _any(*patterns: str) -> re.Pattern[str]:
    """Any of the patterns, from the start of a word. A `~` stands for up to five words."""
    either = "|".join(patterns).replace("~", r"(?:[^ ]{1,40} ){0,5}")
    return re.compile(rf"\b(?:{either})")


# "Data mining" alone is left out: it is in the anti-scraping boilerplate of most terms.
MINING = _any(
    r"text,? {1,3}(?:and|or|&|and/or|und|oder) dat(?:a|en) ?mining|text mining|tdm\b",
    r"data (?:and|or) text mining|fouilles? de (?:textes?|donnees)",
    r"mineria de (?:textos?|datos y (?:de )?textos?)",
    r"44 ?b ~(?:urhg|urheber)|2019/790|l\.? ?122 5 3|ley 24/2021",
)
AI = _any(
    r"(?:ai|ki|ia|llms?|genai)\b|a\.i\.|artificial intelligence|(?:machine|deep) learning",
    r"(?:language|foundation|generative) models?|neural net",
    r"kunstliche[nr]? intelligenz|maschinelle[ns] lernen|sprachmodell|neuronale[nr]? netz",
    r"intelligences? artificielles?|apprentissage (?:automatique|profond)|modeles? de langage",
    r"inteligencias? artificial|aprendizaje (?:automatico|profundo)|modelos? de lenguaje",
)
TRAINING = _any(
    r"(?:pre|re)?train|fine ?tun|develop|data ?sets?|machine learning",
    r"(?:build|creat|improv)\w{0,4},? ~(?:ai\b|artificial|llm|models?\b)",
    r"anlern|anzulern|entwick|entrain|apprentissage|aliment|entren|desarroll|aprendizaje",
)
# What points back at the sentence before.
CONTINUATION = _any(
    r"(?:this|that|such) ~(?:includes|applies|extends|covers)",
    r"(?:dies|das|diese[rs]?) ~(?:gilt|umfasst|schliesst|schließt|betrifft)|dazu (?:zahlt|gehort)",
    r"(?:cela|ceci|cette) ~(?:inclut|comprend|vaut|s'applique|s'etend)",
    r"(?:esto|ello|esta) ~(?:incluye|se aplica|se extiende)",
)


class Wording(NamedTuple):
    # Short words that tell the language.
    common: frozenset[str]
    # A ban that is addressed to the reader.
    command: re.Pattern[str]
    # A ban or a reservation that names nobody.
    restriction: re.Pattern[str]
    # The site's own use of AI, or its customers' data.
    own_use: re.Pattern[str]
    # What only looks like a restriction.
    permission: re.Pattern[str]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


WORDINGS: dict[Language, Wording] = {
    "en": Wording(
        _words("the of to and or for not is are you we any our this use may with by"),
        _any(
            r"(?:you|users?|visitors?|licensees?) ~(?:may|must|shall|will|can|should) ?not\b",
            r"(?:you|users?|visitors?) ~(?:not to|to not|are not (?:permit|allow|authori)|refrain)",
            r"you (?:can't|won't|mustn't)|^(?:do not|don't|never)\b",
        ),
        _any(
            r"(?:may|must|shall|can) ?not\b|prohibit|forbid|disallow|reserv|off limits",
            r"not ~(?:permit|allow|authori[sz]|consent|grant|licen[sc]e|include)",
            r"no ~(?:may|shall|permitted|allowed|permission|licen[sc]e|rights?)\b",
            r"nothing ~(?:may|grants|permits)|opt(?:s|ed)? out|objects? to|excludes?\b",
            r"(?:without|requires?|subject to|only with) "
            r"~(?:consent|permission|licen[sc]e|authori)",
        ),
        _any(
            r"(?:your|customers?'?s?|clients?'?|users?'?|personal) (?:personal )?"
            r"(?:data|content|information|inputs?|prompts?|files|messages|uploads|consent)",
            r"our (?:own )?(?:ai |machine learning |language )?(?:models?|algorithms?)\b",
            r"we (?:(?:may|will|do|shall|not|never|also|don't) ){0,3}(?:use|train)\b",
            r"we reserve the right to (?:use|train|develop)|you (?:can|may) (?:opt|object)",
        ),
        _any(
            r"not (?:prohibit|forbid|reserve|object|restrict|opt)|no (?:reservation|restriction)",
            r"(?:free|welcome) to\b|without (?:asking|needing)|no ~(?:is|are) (?:required|needed)",
        ),
    ),
    "de": Wording(
        _words("der die das und oder fur von zu zum nicht ist sind wir sie sich im unserer"),
        _any(r"(?:sie|nutzer) durfen ~(?:nicht|kein)|(?:ihnen|nutzern?) ~(?:untersagt|verboten)"),
        _any(
            r"untersag|verbot|verbiet|unzulassig|ausgeschlossen|widerspr[eiou]ch|unterlassen",
            r"(?:nutzungs|rechte)?vor(?:zu)?behalt|beh[a]lt(?:en)? ~(?:sich|uns|mir)\b|behalte mir",
            r"nicht ~(?:gestatt|erlaub|zulassig)|(?:gestatten|erlauben) ~(?:nicht|kein)",
            r"(?:darf|durfen)\b.{0,200}\b(?:nicht|weder|kein)",
            r"(?:ohne|bedarf|bedurfen|nur mit|erfordert) "
            r"~(?:zustimm|genehmig|erlaubnis|lizenz|einwill)",
        ),
        _any(
            r"(?:ihre[rn]?|deine[rn]?|personenbezogene[rn]?) "
            r"(?:daten|eingaben|inhalte|einwilligung)",
            r"(?:kunden|nutzer)(?:daten|inhalte)|unsere[rs]? (?:eigenen )?(?:ki )?modell",
            r"wir (?:nutzen|verwenden|trainieren|setzen)|sie konnen\b.{0,120}widersprechen",
        ),
        _any(
            r"nicht (?:untersagt|verboten|vorbehalten)|(?:kein|verzicht)\w{0,4} ~\w{0,8}vorbehalt"
        ),
    ),
    "fr": Wording(
        _words("le les des du et ou est sont ne pas vous nous pour toute aux au sur ce nos"),
        _any(r"vous ~ne (?:pas|pouvez|devez)|vous n'etes pas autoris|vous est ~interdit"),
        _any(
            r"interdi|prohib|proscri|oppos|reserv|refus|exclu[est]",
            r"(?:ne|n'\w{1,12}) ~(?:autoris|permis|peu[tv]|doi[tv]|saurai)|n'autoris|ne pas\b",
            r"(?:sans|soumise?s? a|subordonnee?s? a|necessite|requiert) "
            r"~(?:l')?(?:autoris|accord|licence)",
        ),
        _any(
            r"(?:vos|tes) (?:donnees|contenus|messages|fichiers)|votre (?:accord|consentement)",
            r"donnees (?:personnelles|a caractere personnel|(?:des |de nos )?clients)",
            r"nos (?:propres )?(?:modeles|algorithmes)|nous (?:n')?(?:utilisons|entrainons)",
            r"vous pouvez (?:vous opposer|refuser)",
        ),
        _any(
            r"pas interdit|n'interdi|ne (?:s'|nous )oppos|aucune (?:opposition|reserve)|librement"
        ),
    ),
    "es": Wording(
        _words("el los las del y o para con sin por esta queda su sus usted nuestros cualquier"),
        _any(r"(?:usted|usuarios?) ~(?:no (?:podra|puede|debe)|a no\b|abstendra|abstenerse)"),
        _any(
            r"prohib|(?:se|nos) reserv|reservad|reserva (?:expresa|de)",
            r"opon|oposicion|vedad|excluid",
            r"no ~(?:permit|autoriz|pued|podra|debe|consent|consient|conced)",
            r"(?:sin|requieren?|requerira|sujet[oa]s? a) ~(?:autoriz|consentim|permiso|licencia)",
        ),
        _any(
            r"(?:sus|tus) (?:datos|mensajes|archivos)|[st]u consentimiento",
            r"datos (?:personales|de (?:los |nuestros )?(?:clientes|usuarios))",
            r"nuestros (?:propios )?(?:modelos|algoritmos)|(?:utilizamos|usamos|entrenamos)\b",
            r"puedes? oponer[st]e",
        ),
        _any(r"no (?:esta |se )?prohib|no (?:se|nos) (?:opon|reserv)|ninguna reserva|libremente"),
    ),
}


_TOPIC = regex(f"{MINING.pattern}|{AI.pattern}")
# A short word with a capital, as in "Abs." or "Art.", is an abbreviation. A line that goes on in
# lower case was wrapped.
_SENTENCE_END = regex(
    r"(?<!\b[A-Za-z])(?<!\b[A-Z][a-z])(?<!\b[A-Z][a-z]{2})[.!?] (?=[A-ZÀ-Ý¿])"
    r"|(?<![\w,])\n|\n(?![a-z])"
)
_LEAD_IN_ENDS = (":", " not", " not to")
# Each character becomes one, so that offsets hold for the text as written.
_PLAIN = {code: unicodedata.normalize("NFD", chr(code))[0].lower() for code in range(0x180)}
_PLAIN |= dict.fromkeys(map(ord, "-\u2010\u2011\u2013\n"), " ") | {0x2019: "'"}


class Clause(Struct, frozen=True):
    """A passage that may reserve AI training. Only a person can say what it means in law."""

    quote: str
    language: Language


def legal_links(facts: PageFacts) -> list[str]:
    """A few linked pages that may hold the site's terms, the likeliest first."""
    ranks: dict[str, tuple[bool, int]] = {}
    host = _host(facts.url)
    for link in facts.links:
        url = link.url.partition("#")[0]
        rank = _rank(link)
        if rank is not None and url != facts.url and not _is_captcha_terms(url, host):
            ranks.setdefault(url, (_host(url) != host, rank))
    return sorted(ranks, key=ranks.__getitem__)[:MOST_LINKS]


def _host(url: str) -> str:
    return "".join(url.split("/", 3)[2:3]).lower().removeprefix("www.")


def _is_captcha_terms(url: str, host: str) -> bool:
    """Whether the link is to a CAPTCHA vendor's terms, as the notice under a form has."""
    other = _host(url)
    vendors = ("google.com", "hcaptcha.com", "cloudflare.com")
    return any(other.endswith(each) and not host.endswith(each) for each in vendors)


def _rank(link: PageLink) -> int | None:
    address = link.url.partition("#")[0].partition("?")[0].lower().rstrip("/")
    if not address.startswith(("http://", "https://")) or address.endswith(_NOT_A_PAGE):
        return None
    segment = address.rpartition("/")[2] if address.count("/") > 2 else ""
    names = []
    for name in (link.text, _PAGE_SUFFIX.sub("", unquote(segment))):
        words = _WORD.findall(name[:200].translate(_PLAIN))
        if len(words) <= _MOST_WORDS_IN_A_NAME:
            names.append(" ".join(words))
    return next(
        (rank for rank, known in enumerate(_PAGE_NAMES) if any(map(known.search, names))), None
    )


def clauses(text: str) -> list[Clause]:
    """The sentences that restrict AI training or mining, once each and in order."""
    lines = unicodedata.normalize("NFC", text).replace("\xad", "").splitlines()
    text = "\n".join(filter(None, (" ".join(line.split()) for line in lines)))
    found: dict[Clause, None] = {}
    for start, topic, end in _sentences_on_the_topic(text):
        if clause := _clause(text, start, topic, end):
            found[clause] = None
            if len(found) == MOST_CLAUSES:
                break
    return list(found)


def _sentences_on_the_topic(text: str) -> Iterator[tuple[int, int, int]]:
    plain = text.translate(_PLAIN)
    end = 0
    while topic := _TOPIC.search(plain, end):
        start = _sentence_start(text, max(end, topic.start() - _REACH_BEFORE), topic.start())
        limit = min(len(text), topic.end() + _REACH_AFTER)
        stop = _SENTENCE_END.search(text, topic.end(), limit)
        end = stop.end() if stop else limit
        sentence = plain[start:end]
        if MINING.search(sentence) or TRAINING.search(sentence):
            yield start, topic.start(), end


def _sentence_start(text: str, earliest: int, within: int) -> int:
    stops = _SENTENCE_END.finditer(text, earliest, within + 1)
    return max((stop.end() for stop in stops), default=earliest)


def _clause(text: str, start: int, topic: int, end: int) -> Clause | None:
    sentence = text[start:end]
    language = _restricting_language(sentence)
    lead = ""
    if language is None and (lead := _lead(text, start, sentence)):
        language = _restricting_language(f"{lead} {sentence}")
    if language is None:
        return None
    if len(sentence) > _LONGEST_QUOTE:
        sentence = _excerpt(sentence, topic - start)
    quote = f"{lead[-_LONGEST_QUOTE:]} [...] {sentence}" if lead else sentence
    return Clause(" ".join(quote.split()), language)


def _lead(text: str, start: int, sentence: str) -> str:
    """What the sentence depends on: the one before it, or the words that open its list."""
    if CONTINUATION.match(sentence.translate(_PLAIN)):
        earliest = max(0, start - _LONGEST_QUOTE)
        return text[_sentence_start(text, earliest, max(0, start - 2)) : start].strip()
    if text[start - 1 : start] != "\n":
        return ""
    for line in reversed(text[max(0, start - _REACH_BEFORE) : start].splitlines()):
        if line.endswith(_LEAD_IN_ENDS):
            return line[_sentence_start(line, 0, len(line)) :]
    return ""


def _restricting_language(sentence: str) -> Language | None:
    plain = " ".join(sentence.translate(_PLAIN).split())
    words = set(_WORD.findall(plain))
    language = max(WORDINGS, key=lambda each: len(WORDINGS[each].common & words))
    wording = WORDINGS[language]
    if wording.command.search(plain):
        return language
    is_other = wording.own_use.search(plain) or wording.permission.search(plain)
    return language if not is_other and wording.restriction.search(plain) else None


def _excerpt(sentence: str, topic: int) -> str:
    """The opening of a long sentence, where the ban usually is, and the words around the topic."""
    third = _LONGEST_QUOTE // 3
    stop = max(topic, 2 * third) + third
    kept = sentence[:stop].rpartition(" ")[0] + " [...]" if stop < len(sentence) else sentence
    if topic <= 2 * third:
        return kept
    return f"{kept[:third].rpartition(' ')[0]} [...] {kept[topic - third :].partition(' ')[2]}"
