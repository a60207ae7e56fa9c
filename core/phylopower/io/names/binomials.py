"""The genus and species inside a longer name, such as Hominidae_Homo_sapiens_A12."""

import re
from collections.abc import Iterable
from typing import NamedTuple

# A hyphen between small letters belongs to an epithet, unless hyphens part all the words.
_WORD = re.compile(r"[^\W_]+")
_HYPHENATED_WORD = re.compile(r"(?<=[ _|.])[a-z]+-[a-z]+(?![^\W_])|[^\W_]+")
_SUBGENUS = re.compile(r"(?<=[a-z][ _])\([A-Z][a-z]+\)(?=[ _][a-z]{2})")
_ABOVE_GENUS = ("idae", "aceae", "formes", "inae", "oideae")
_UNDETERMINED = frozenset({"sp", "spp", "cf", "aff", "nr", "indet", "gen", "nov"})
_RANKS = frozenset({"subsp", "ssp", "var", "f"})


class Binomial(NamedTuple):
    """A genus and species, in lower case."""

    name: str
    subspecies: str  # empty if the name gives none

    def fits(self, other: "Binomial") -> bool:
        """Two subspecies of one species do not stand in for each other."""
        return self.subspecies == other.subspecies or not (self.subspecies and other.subspecies)


def binomials(name: str) -> list[Binomial]:
    """The pairs of words that could be genus and species, the likeliest first.

    If any pairs have capitals as Homo sapiens has, only those count. Otherwise all pairs do.
    """
    name = _SUBGENUS.sub("", name) if "(" in name else name
    hyphenated = "-" in name and not re.search(r"[A-Z][a-z]+-[a-z]", name)
    words = (_HYPHENATED_WORD if hyphenated else _WORD).findall(name)
    pairs = [
        at
        for at in range(len(words) - 1)
        if _is_latin(words[at])
        and _is_latin(words[at + 1])
        and not words[at].lower().endswith(_ABOVE_GENUS)
    ]
    cased = [at for at in pairs if words[at].istitle() and words[at + 1].islower()]
    found = []
    for at in cased or pairs:
        genus, epithet = words[at].casefold(), words[at + 1].casefold()
        hybrid = words[at + 2 : at + 3] == ["x"] and at + 3 < len(words)
        if hybrid or "\xd7" in name or _UNDETERMINED.intersection((genus, epithet)):
            break
        if cased or at + 3 > len(words) or not epithet.endswith(_ABOVE_GENUS):
            after = next((word for word in words[at + 2 :] if word not in _RANKS), "")
            subspecies = after if len(after) > 3 and after.islower() and after.isalpha() else ""
            found.append(Binomial(f"{genus} {epithet}", subspecies))
    return found


def _is_latin(word: str) -> bool:
    return len(word) > 1 and word.replace("-", "").isalpha()


class BinomialIndex:
    """Finds the tips that have the same genus and species as a name."""

    def __init__(self, tips: Iterable[str]) -> None:
        self._tips: dict[str, list[tuple[str, Binomial, bool]]] = {}
        for tip in tips:
            for rank, binomial in enumerate(binomials(tip)):
                self._tips.setdefault(binomial.name, []).append((tip, binomial, rank == 0))

    def __contains__(self, binomial: str) -> bool:
        return binomial in self._tips

    def tips(self, name: str) -> list[str]:
        """The tips that share a pair of words with this name.

        In one of the two names it must be the likeliest pair, or a shared locality would match.
        """
        for rank, binomial in enumerate(binomials(name)):
            found = [
                tip
                for tip, theirs, likeliest in self._tips.get(binomial.name, ())
                if (likeliest or rank == 0) and binomial.fits(theirs)
            ]
            if found:
                return list(dict.fromkeys(found))
        return []
