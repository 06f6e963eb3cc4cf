"""How well the rows of some files match the parts of a query: BM25, with word pairs."""

from collections.abc import Iterator, Sequence

import attrs
import numpy
from numpy.typing import NDArray

from openlore.search.ranked.profile import HEADING, SIZE, FileTerms, Numbers
from openlore.search.ranked.weighing import Reals, Weights

K1 = 0.8
ROW_B, FILE_B = 0.5, 0.75
#: In terms.
USUAL_ROW = 48
#: What a term in the name, the title or the front matter counts for in the whole file.
HEAD_WEIGHT = 3
#: How far apart the words of a pair may stand.
PAIR_REACH = 3
_ROWS_AT_ONCE = 8192

Integers = NDArray[numpy.int64]


@attrs.frozen
class Matches:
    """Each has an entry for every file. A passage is a row and the next one in its section."""

    #: For each of the parts asked about, the score of the best row, and of the best passage.
    rows: Reals
    passages: Reals
    #: The score of the whole file, for the whole query.
    files: Reals
    #: The share of the query that is in the file's name, title or front matter.
    titles: Reals
    #: How far the query and the file's best heading are the same words.
    headings: Reals
    #: How often the file has each term.
    counts: Reals
    #: The first and the last row of the passage to show, and the better of the two.
    shown: Integers


def match(
    profiles: Sequence[FileTerms], weights: Weights, row_parts: Reals, passage_parts: Reals
) -> Matches:
    """The first of either list of parts is the whole query."""
    usual = sum(len(profile.terms) for profile in profiles) / len(profiles)
    found = [_match(each, weights, row_parts, passage_parts, usual) for each in _batches(profiles)]
    return Matches(*map(numpy.concatenate, zip(*found, strict=True)))


def _batches(profiles: Sequence[FileTerms]) -> Iterator[list[FileTerms]]:
    batch: list[FileTerms] = []
    rows = 0
    for profile in profiles:
        if batch and rows + len(profile.rows) > _ROWS_AT_ONCE:
            yield batch
            batch, rows = [], 0
        batch.append(profile)
        rows += len(profile.rows)
    yield batch


def _match(
    profiles: list[FileTerms],
    weights: Weights,
    row_parts: Reals,
    passage_parts: Reals,
    usual: float,
) -> tuple[Reals, Reals, Reals, Reals, Reals, Reals, Integers]:
    table = numpy.concatenate([profile.rows for profile in profiles])
    lengths = numpy.array([len(profile.rows) for profile in profiles])
    firsts = lengths.cumsum() - lengths
    sizes = table[:, SIZE].astype(numpy.float32)
    headings = table[:, HEADING] + firsts.repeat(lengths)
    columns, rows = _occurrences(numpy.concatenate([p.terms for p in profiles]), table, weights)
    width = len(weights.terms) + len(weights.pairs)
    counts = _tally(columns, rows, width, len(table))
    owners = numpy.arange(len(profiles)).repeat(lengths)

    totals, heads = _tally(columns, owners[rows], width, len(profiles)), counts[:, firsts]
    file_norms = 1 - FILE_B + FILE_B * numpy.add.reduceat(sizes, firsts) / usual
    whole = passage_parts[0]
    weighted = totals + (HEAD_WEIGHT - 1) * heads
    files = whole @ _saturate((weighted / file_norms).astype(numpy.float32))

    counts[:, firsts] = 0
    by_heading = numpy.zeros(len(table), numpy.float32)
    if len(own := numpy.flatnonzero((headings == numpy.arange(len(table))) & (sizes > 0))):
        worth, held = whole[: len(weights.terms)], counts[: len(weights.terms), own] > 0
        by_heading[own] = worth @ held / worth.sum() * numpy.sqrt(held.sum(axis=0) / sizes[own])
    # Every row also has the terms of the file's first row, and of its heading.
    context = heads.repeat(lengths, axis=1)
    if table[:, HEADING].any():
        context += counts.take(headings, axis=1)
    joins = numpy.append(headings[1:] == headings[:-1], False)
    joins[firsts] = False
    both = counts.copy()
    follows = joins[rows - 1]
    numpy.add.at(both.ravel(), (columns * len(table) + rows - 1)[follows], numpy.float32(1))
    both /= 1 - ROW_B + ROW_B * (sizes + numpy.roll(sizes, -1) * joins) / (2 * USUAL_ROW)
    counts /= 1 - ROW_B + ROW_B * sizes / USUAL_ROW
    both += context
    counts += context
    by_row = row_parts @ _saturate(counts, scratch=context)
    by_passage = passage_parts @ _saturate(both, scratch=context)

    first = _best_rows(by_passage[0].round(4), firsts, lengths)
    last = first + joins[first]
    better = numpy.where(by_row[0, last].round(4) > by_row[0, first].round(4), last, first)
    return (
        numpy.maximum.reduceat(by_row, firsts, axis=1).T,
        numpy.maximum.reduceat(by_passage, firsts, axis=1).T,
        files,
        whole @ (heads > 0) / whole.sum(),
        numpy.maximum.reduceat(by_heading, firsts),
        totals[: len(weights.terms)].T,
        (numpy.array([first, last, better]) - firsts).T,
    )


def _occurrences(terms: Numbers, table: Numbers, weights: Weights) -> tuple[Integers, Integers]:
    """For each time that one of the columns of `weights` occurs: that column, and the row."""
    wanted = weights.terms
    # Most terms are told from the query's by their low bits, which is quicker than a search.
    sieve = numpy.zeros(1 << 16, bool)
    sieve[wanted.astype(numpy.uint16)] = True
    places = numpy.flatnonzero(sieve.take(terms.astype(numpy.uint16)))
    columns = wanted.searchsorted(terms[places])
    is_wanted = wanted.take(columns, mode="clip") == terms[places]
    places, columns = places[is_wanted], columns[is_wanted]
    rows = table[:, SIZE].cumsum(dtype=int).searchsorted(places, "right")

    pair_columns = numpy.zeros((len(wanted), len(wanted)), int)
    for column, pair in enumerate(weights.pairs, len(wanted)):
        pair_columns[pair] = column
    pairs = pair_columns[columns[:-1], columns[1:]]
    is_pair = (pairs > 0) & (numpy.diff(places) <= PAIR_REACH) & (rows[:-1] == rows[1:])
    return numpy.append(columns, pairs[is_pair]), numpy.append(rows, rows[1:][is_pair])


def _tally(columns: Integers, places: Integers, width: int, length: int) -> Reals:
    counts = numpy.zeros(width * length, numpy.float32)
    numpy.add.at(counts, columns * length + places, numpy.float32(1))
    return counts.reshape(width, length)


def _saturate(counts: Reals, scratch: Reals | None = None) -> Reals:
    """In place: new arrays of this size cost more than the arithmetic."""
    counts /= numpy.add(counts, numpy.float32(K1), out=scratch)
    return counts


def _best_rows(scores: Reals, firsts: Integers, lengths: Integers) -> Integers:
    """The earliest best row of each file."""
    best = numpy.flatnonzero(scores == numpy.maximum.reduceat(scores, firsts).repeat(lengths))
    return best[best.searchsorted(firsts)]
