"""BM25 over the names and descriptions of one set of nodes."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from rank_bm25 import BM25Okapi  # type: ignore[import-untyped]
from Stemmer import Stemmer  # type: ignore[import-not-found]

from openclaw import RoutingCandidate, RoutingChoice
from openclaw_commons.terms import STOP_WORDS, tokens
from openclaw_commons.text import one_line

MAX_NAME_CHARS = 200
MAX_DESCRIPTION_CHARS = 2000
MAX_MESSAGE_BYTES = 2000
MAX_TERMS = 32
TERMS_NAMED = 5

# Common in messages and descriptions alike, so that a match on one would be chance.
_SMALL_TALK = """
hello hi hey hiya greetings thanks thank thx please sorry ok okay yes yeah no not bye goodbye good
great nice fine well morning afternoon evening night today now here just very really more most much
many only other one thing things something anything everything up out over off again still too
help need needs want like know think tell say ask let get got give go going make take see try use
used uses using run runs running don doesn didn isn
好 早 嗨 您 请 帮 给 把 让 用 做 说 看 有 要 想 能 会 不 就 都 也 还 这 那 个 一 上 下
为 谁 啊 呀 哦 嗯
"""
_IGNORED = STOP_WORDS | frozenset(_SMALL_TALK.split())

# Chinese has no spaces. These are cut out first, or pairs of characters would straddle them.
_BETWEEN_WORDS = re.compile(
    "[你您]好|[早晚]上好|下午好|哈喽|晚安|谢谢|多谢|再见|请问|帮[忙助你我]|麻烦|可以|能否"
    "|能不能|需要|使用|用[来于]|[这那一][个些台]|[这那]里|一下|有?没有|今天|如何|知道"
    "|[的了是在吗呢吧我你他她它们什么哪怎和很]"
)


class _PositiveOkapi(BM25Okapi):  # type: ignore[misc]
    """With Lucene's IDF. Okapi's own is zero or less for a word that half of the nodes have."""

    def _calc_idf(self, holders: Mapping[str, int]) -> None:
        for word, count in holders.items():
            self.idf[word] = math.log(1 + (self.corpus_size - count + 0.5) / (count + 0.5))


class KeywordIndex:
    """A BM25 index of nodes. Building it blocks. Each term's scores are cached at first use."""

    def __init__(
        self, nodes: Sequence[RoutingCandidate], earlier: Sequence[KeywordIndex] = ()
    ) -> None:
        self.nodes = nodes
        self._stem = Stemmer("porter", 0).stemWords
        # Most of the work is in the words, and most nodes were there before one came or went.
        known = {node: terms for index in earlier for node, terms in index._terms.items()}
        corpus = [known.get(node) or self._stem(_words_of(node)) for node in nodes]
        self._terms: dict[RoutingCandidate, list[str]] = dict(zip(nodes, corpus, strict=True))
        self._bm25 = _PositiveOkapi(corpus)
        self._holders: dict[str, list[int]] = defaultdict(list)
        for position, counts in enumerate(self._bm25.doc_freqs):
            for term in counts:
                self._holders[term].append(position)
        self._scored: dict[str, tuple[NDArray[np.intp], NDArray[np.float64]]] = {}

    def search(self, message: str, account: str) -> RoutingChoice:
        found = _words(_ends(message))
        strong = set(self._stem(_keywords(found)))
        as_typed = dict(zip(self._stem(found), found, strict=True))
        known = (term for term in as_typed if term in self._holders)
        terms = sorted(known, key=lambda term: (term not in strong, len(self._holders[term])))
        del terms[MAX_TERMS:]

        scores, matches = np.zeros(len(self.nodes)), np.zeros(len(self.nodes), bool)
        for term in terms:
            positions, gains = self._score(term)
            scores[positions] += gains
            matches[positions] |= term in strong
        if not matches.any():
            return RoutingChoice(
                reason="no node's name or description has a keyword of the message"
            )
        scores *= matches

        def preference(position: int) -> tuple[bool, int]:
            return self.nodes[position].user_id == account, self.nodes[position].connected_at_ms

        best = max(np.flatnonzero(scores == scores.max()).tolist(), key=preference)
        shared = (as_typed[t] for t in terms if t in strong and t in self._bm25.doc_freqs[best])
        named = ", ".join(one_line(word, 30) for word in [*shared][:TERMS_NAMED])
        return RoutingChoice(
            node_id=self.nodes[best].node_id,
            confidence=round(float(scores[best] / np.sort(scores)[-2:].sum()), 2),
            reason=f"its name or description matches: {named}",
        )

    def _score(self, term: str) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        if term not in self._scored:
            positions = self._holders[term]
            gains = self._bm25.get_batch_scores([term], positions)
            self._scored[term] = np.array(positions), np.array(gains)
        return self._scored[term]


def _words(text: str) -> list[str]:
    return [word for word in tokens(_BETWEEN_WORDS.sub(" ", text)) if word not in _IGNORED]


def _keywords(found: list[str]) -> set[str]:
    """Return those that can make a match by themselves. The rest only add to one.

    A letter or a small number cannot, and nor can a character that is half of a word: 电话 and
    电脑 have nothing in common.
    """
    halves = {half for word in found if len(word) == 2 for half in word}
    return {
        word
        for word in found
        if len(word) > (2 if word.isdigit() else 1) or not (word.isascii() or word in halves)
    }


def _words_of(node: RoutingCandidate) -> list[str]:
    """The name counts twice: who names a machine means it."""
    name = _words(node.display_name[:MAX_NAME_CHARS])
    return name * 2 + _words(node.description[:MAX_DESCRIPTION_CHARS])


def _ends(message: str) -> str:
    """People say what they want before or after what they paste."""
    data, half = message.encode(errors="replace"), MAX_MESSAGE_BYTES // 2
    if len(data) <= MAX_MESSAGE_BYTES:
        return message
    return (data[:half] + b" " + data[-half:]).decode(errors="ignore")
