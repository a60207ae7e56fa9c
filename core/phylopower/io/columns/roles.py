"""Guessing what a column is for, from its title and its values."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from phylopower.io.account import Role
from phylopower.io.columns.titles import SIGNED, SIZES, title_words, vocabulary
from phylopower.io.lazy import lazy

FEW_STATES = 20
_FEW_NUMBERED_STATES = 5
_FEWEST_ROW_NUMBERS = 10

_IDS = vocabulary(
    """id ids uid uuid guid identifier identifiant identificador kennung accession voucher barcode
    taxid taxonid taxonkey speciesid specieskey usagekey spid recid recordid rowid objectid ottid
    gbifid eolid aphiaid sisrecid speccode spcode idspecies tsn pmid"""
)
_DATABASES = vocabulary("ncbi gbif eol itis ott iucn worms genbank")
_RECORDS = vocabulary(
    """specimen sample catalog catalogue cat record row line serial museum collection field tag
    individual ind plot site obs observation entry reference ref node tip taxon tax species sp
    usage unnamed lfd"""
)
_NUMBERINGS = vocabulary("no nr num number nummer numero # key code codigo index idx")
_SAMPLE_SIZES = frozenset(
    {"n", "nobs", "n obs", "sample size", "samplesize", "sample n", "specimens", "individuals"}
    | {
        f"{count} {things}"
        for count in ("n", "no", "num", "number", "no of", "number of")
        for things in ("specimens", "individuals", "ind", "samples", "records", "observations")
    }
)
# What R and its packages call row numbers that they read back.
_UNTITLED = ("X", "X.1", "...1")
_ERRORS = vocabulary("se sem stderr sterr stderror err error ±")
_DEVIATIONS = vocabulary("sd stdev stddev stdv dev deviation variance")
_ONLY_WITH_TRAIT = vocabulary("var std ci cv")  # alone, these often mean something else
_SPREADS = _ERRORS | _DEVIATIONS | _ONLY_WITH_TRAIT
_FILLERS = vocabulary("mean avg average standard st of the mg g kg mm cm m km")


class Guess(NamedTuple):
    role: Role | None
    doubt: str | None = None


class Titles:
    """A table's header, which shows whether a title such as mass_se belongs to another."""

    def __init__(self, header: Sequence[str], is_number: Callable[[int], bool]) -> None:
        self.words = [title_words(title) for title in header]
        self.header, self._is_number = header, is_number

    @lazy
    def _stems(self) -> set[str]:
        return {_stem(words) for words in self.words if _SPREADS.isdisjoint(words)} - {""}

    @lazy
    def _others(self) -> list[str]:
        """The titles of the columns of numbers that could have a standard error."""
        return [
            self.header[column]
            for column, words in enumerate(self.words)
            if _SPREADS.isdisjoint(words) and not names_an_id(words) and self._is_number(column)
        ]

    def names_a_sample_size(self, column: int) -> bool:
        """As n does, or mass_n beside mass."""
        words = self.words[column]
        if " ".join(words) in _SAMPLE_SIZES:
            return True
        return "n" in words and _stem([word for word in words if word != "n"]) in self._stems

    def error_guess(self, column: int, is_binary: bool) -> Guess | None:
        """For a column with no negative value, if its title names a spread."""
        words = self.words[column]
        stem = _stem(words)
        if _SPREADS.isdisjoint(words):
            ends = ((stem[-2:], stem[:-2]), (stem[:2], stem[2:]))
            joined = len(stem) > 4 and any(a in ("se", "sd") and b in self._stems for a, b in ends)
            return Guess("standard_error") if joined else None
        if stem in self._stems:
            return Guess("standard_error")
        if is_binary:
            return None
        if (_ERRORS | _DEVIATIONS).isdisjoint(words) and (stem or not self._others):
            return None
        title = self.header[column]
        if not stem and _is_abbreviation(title) and sum(map(_is_abbreviation, self._others)) > 2:
            doubt = "Taken as a measurement, like the other abbreviations, not as a standard error."
            return Guess("measurement", doubt)
        if not stem and len(self._others) == 1:
            return Guess("standard_error")
        return Guess("standard_error", "Taken as a standard error by its title alone.")


def _stem(words: Sequence[str]) -> str:
    return "".join(word for word in words if word not in _SPREADS and word not in _FILLERS)


def _is_abbreviation(title: str) -> bool:
    return len(title) <= 4 and title.isalpha() and title[0].isupper() and title != "Mass"


def names_a_deviation(words: Sequence[str]) -> bool:
    """Whether a title names a spread other than a standard error."""
    return _ERRORS.isdisjoint(words) and not _SPREADS.isdisjoint(words)


def names_an_id(words: list[str]) -> bool:
    if not _IDS.isdisjoint(words):
        return True
    # "Specimen no." numbers a record, but "vertebra no." counts something.
    label_words = (w in _RECORDS or w in _NUMBERINGS or w in _DATABASES for w in words if w != "0")
    counts_species = words[-1:] in (["species"], ["sp"])
    return bool(words) and all(label_words) and not counts_species


def of_words(words: list[str], states: int, species: int) -> Role | None:
    """The role of a column of text, with this many states over this many species."""
    repeats = states <= 2 or (states < species and states <= max(FEW_STATES, species // 2))
    if repeats and (states == 2 or _IDS.isdisjoint(words)):
        return "character"
    return "id" if names_an_id(words) else None


def of_numbers(
    titles: Titles,
    column: int,
    distinct: set[float],
    species: int,
    in_all_rows: Callable[[], list[float]],
) -> Guess:
    """The role of a column of numbers, with these `distinct` values over this many species.

    `in_all_rows` gives its values in the file's order, with those of rows that match no tip.
    """
    words = titles.words[column]
    is_binary = distinct == {0, 1}
    low, high = min(distinct, default=0), max(distinct, default=0)
    if low >= 0 and (guess := titles.error_guess(column, is_binary)):
        return guess
    are_whole = all(map(float.is_integer, distinct))
    if are_whole and not is_binary and not _IDS.isdisjoint(words):
        return Guess("id")
    if are_whole and low >= 1 and titles.names_a_sample_size(column):
        return Guess(None, "Taken as a sample size by its title.")
    if is_binary or (len(distinct) == 2 and species >= 4):
        return Guess("character")
    if not are_whole or not distinct:
        return Guess("measurement")
    if "year" in words and 1700 < low <= high < 2200:
        return Guess("id")
    if not (SIZES.isdisjoint(words) and SIGNED.isdisjoint(words)):
        return Guess("measurement")
    if 1 < len(distinct) <= min(_FEW_NUMBERED_STATES, species / 3) and -1 <= low < high <= 9:
        return Guess("character", "Taken as numbered states, since it has so few values.")
    if names_an_id(words) and (words != ["number"] or len(distinct) >= species):
        return Guess("id")
    if low >= 0 and _are_row_numbers(in_all_rows(), titles.header[column] in _UNTITLED):
        return Guess("id", "Taken as row numbers, since its values count up.")
    return Guess("measurement")


def _are_row_numbers(values: list[float], is_untitled: bool) -> bool:
    """A table may have been sorted after its rows were numbered, or have lost some."""
    if len(values) < _FEWEST_ROW_NUMBERS:
        return False
    if is_untitled and all(before < after for before, after in pairwise(values)):
        return True
    return all(after - before == 1 for before, after in pairwise(sorted(values)))
