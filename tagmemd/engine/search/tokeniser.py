"""Text to terms: stemmed words, and each Chinese character alone and with its neighbour."""

import re
import unicodedata
from collections.abc import Set

import Stemmer

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"


def tokens(text: str) -> frozenset[str]:
    text = unicodedata.normalize("NFKC", text).lower()
    words = Stemmer.Stemmer("english").stemWords(re.findall(rf"[^\W_{_CJK}]+[+#]*", text))
    return frozenset(words + re.findall(f"[{_CJK}]", text) + re.findall(f"(?=([{_CJK}]{{2}}))", text))


def overlap(one: Set[str], other: Set[str]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if shared else 0.0
