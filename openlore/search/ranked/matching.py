"""How well the rows of some files match the parts of a query: BM25, with word pairs."""

from collections.abc import Iterator, Sequence

import attrs
import numpy

from openlore.search.ranked.file_terms import HEADING, SIZE, FileTerms, Numbers
from openlore.search.ranked.postings import Integers
from openlore.search.ranked.weights import Reals, Weights

K1 = 0.8
ROW_B, FILE_B = 0.5, 0.75
#: In terms.
USUAL_ROW = 48
#: What a term in the name, the title or the front matter counts for in the whole file.
HEAD_WEIGHT = 3
#: How far apart the words of a pair may stand.
PAIR_REACH = 3
_ROWS_AT_ONCE = 8192


@attrs.frozen
class Matches:
    """Scores with an entry for every file. A window is a row and the next one in its section."""

    #: For each of the parts asked about, the score of the best row, and of the best window.
    rows: Reals
    windows: Reals
    #: The score of the whole file, for the whole query.
    files: Reals
    #: The share of the query that is in the file's name, title or front matter.
    titles: Reals
    #: How far the query and the file's best heading are the same words.
    headings: Reals
    #: How often the file has each term.
    counts: Reals
    #: For each row of one file after another: its score for the whole query, and its window's.
    by_row: Reals
    by_window: Reals


def match(
    files: Sequence[FileTerms], weights: Weights, row_parts: Reals, window_parts: Reals
) -> Matches:
    """The first of either list of parts is the whole query."""
    usual = max(sum(len(file.terms) for file in files) / len(files), 1)
    found = [_match(each, weights, row_parts, window_parts, usual) for each in _batches(files)]
    return Matches(*map(numpy.concatenate, zip(*found, strict=True)))


def _batches(files: Sequence[FileTerms]) -> Iterator[list[FileTerms]]:
    batch: list[FileTerms] = []
    rows = 0
    for file in files:
        if batch and rows + len(file.rows) > _ROWS_AT_ONCE:
            yield batch
            batch, rows = [], 0
        batch.append(file)
        rows += len(file.rows)
    yield batch


def _match(
    files: list[FileTerms],
    weights: Weights,
    row_parts: Reals,
    window_parts: Reals,
    usual: float,
) -> tuple[Reals, ...]:
    table = numpy.concatenate([file.rows for file in files])
    lengths = numpy.array([len(file.rows) for file in files])
    firsts = lengths.cumsum() - lengths
    sizes = table[:, SIZE].astype(numpy.float32)
    headings = table[:, HEADING] + firsts.repeat(lengths)
    columns, rows = _occurrences(numpy.concatenate([p.terms for p in files]), table, weights)
    width = len(weights.terms) + len(weights.pairs)
    counts = _tally(columns, rows, width, len(table))
    owners = numpy.arange(len(files)).repeat(lengths)

    totals, heads = _tally(columns, owners[rows], width, len(files)), counts[:, firsts]
    file_norms = 1 - FILE_B + FILE_B * numpy.add.reduceat(sizes, firsts) / usual
    whole = window_parts[0]
    weighted = totals + (HEAD_WEIGHT - 1) * heads
    by_file = whole @ _saturate((weighted / file_norms).astype(numpy.float32))

    counts[:, firsts] = 0
    by_heading = numpy.zeros(len(table), numpy.float32)
    if len(own := numpy.flatnonzero((headings == numpy.arange(len(table))) & (sizes > 0))):
        worth, held = whole[: len(weights.terms)], counts[: len(weights.terms), own] > 0
        by_heading[own] = (
            worth @ held / max(worth.sum(), 1e-9) * numpy.sqrt(held.sum(axis=0) / sizes[own])
        )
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
    by_window = window_parts @ _saturate(both, scratch=context)

    return (
        numpy.maximum.reduceat(by_row, firsts, axis=1).T,
        numpy.maximum.reduceat(by_window, firsts, axis=1).T,
        by_file,
        whole @ (heads > 0) / max(whole.sum(), 1e-9),
        numpy.maximum.reduceat(by_heading, firsts),
        totals[: len(weights.terms)].T,
        by_row[0],
        by_window[0],
    )


def _occurrences(terms: Numbers, table: Numbers, weights: Weights) -> tuple[Integers, Integers]:
    """For each time that one of the columns of `weights` occurs: that column, and the row."""
    wanted = weights.terms
    if not len(wanted):
        return numpy.zeros(0, int), numpy.zeros(0, int)
    # Most terms are told from the query's by their low bits, which is quicker than a search.
    has_low_bits = numpy.zeros(1 << 16, bool)
    has_low_bits[wanted.astype(numpy.uint16)] = True
    places = numpy.flatnonzero(has_low_bits.take(terms.astype(numpy.uint16)))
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
