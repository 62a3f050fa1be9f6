"""Words for keyword search, in any script and with no dictionary.

Index `tokens(text)` and look for `query_terms(query)`. Neither stems. A token holds no space,
quote or ASCII punctuation, so an engine that splits at spaces keeps it whole.
"""

import re
import unicodedata
from itertools import pairwise

MAX_TERMS = 64

# Scripts whose words are not set apart, or take particles: Thai, Lao, Myanmar, Khmer, and CJK.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u3096\u30a1-\u30fa\u30fc"
    "\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
)
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # Their vowel signs are not `\w`.
# Accents, Hebrew and Arabic vowel marks, and what only shapes a word: soft hyphen, tatweel, joiner.
_ACCENTS = (
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u064b-\u065f\u0670\u00ad\u0640\u200d]"
)
# Unicode gives these no base letter, but a keyboard without them does.
_PLAIN = {"ł": "l", "ø": "o", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"}
_WORD = rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_INDIC}])+)"
_ASCII_WORD = "[a-z0-9]+"
_COMPOUND = r"(?<![a-z0-9])[a-z0-9]+(?:[-_./:@]+[a-z0-9]+)+"
_LANGUAGE = r"\b([a-z])(\+\+|#)"

_STOP_TEXT = """
a about after all also am an and any are as at be because been before being both but by can could d
did do does doing during each for from had has have having he her hers herself him himself his how i
if in into is it its itself ll m me my myself of on or our ours re s she should so some such t than
that the their theirs them themselves then there these they this those to us ve was we were what
when where which while who whom whose why will with would you your yours
的 了 是 在 吗 呢 吧 我 你 什 么 什么 哪 怎 怎么 和 の は が を に で と か す です ます
은 는 이 가 을 를 에
"""
STOP_WORDS = frozenset(_STOP_TEXT.split())

_MONTHS = "january february march april may june july august september october november december"


def tokens(text: str) -> list[str]:
    """Return lower-case words without accents. A CJK run gives its characters and their pairs."""
    text = _fold(text)
    if text.isascii():
        return re.findall(_ASCII_WORD, text)
    found: list[str] = []
    for run, word in re.findall(_WORD, text):
        found += [word] if word else [*run, *map("".join, pairwise(run))]
    return found


def query_terms(query: str) -> list[str]:
    """Return the tokens worth looking for, any of which may match. Stop words are a last resort."""
    words = list(dict.fromkeys(tokens(query)))
    terms = [word for word in words if word not in STOP_WORDS] or words
    if len(terms) > MAX_TERMS:  # A lone character says least, so those go first.
        terms.sort(key=lambda term: len(term) == 1)
    return terms[:MAX_TERMS]


def query_phrases(query: str) -> list[str]:
    """Return ids and symbols such as `PROJ-42` as phrases, `proj 42`, to rank above their parts."""
    compounds = re.findall(_COMPOUND, _fold(query))
    return list(dict.fromkeys(" ".join(tokens(each)) for each in compounds))[:MAX_TERMS]


def path_words(path: str) -> str:
    """Return what a file's name says of all its lines: its words, and its date as people ask."""
    name = path.rpartition("/")[2].rpartition(".")[0]
    if date := re.search(r"\d{4}-(0[1-9]|1[0-2])-(\d\d)", name):
        return f"{name} {_MONTHS.split()[int(date[1]) - 1]} {date[2].removeprefix('0')}"
    return "" if name == "MEMORY" else name


def _fold(text: str) -> str:
    if not text.isascii():
        bare = re.sub(_ACCENTS, "", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFC", bare).casefold()
        text = re.sub(f"[{''.join(_PLAIN)}]", lambda letter: _PLAIN[letter[0]], text)
    text = text.casefold()
    if "++" in text or "#" in text:  # C++ and C# are not C.
        text = re.sub(_LANGUAGE, lambda m: f"{m[1]}{'sharp' if m[2] == '#' else 'pp'} ", text)
    return text
