"""How close in meaning a file is to a query, given the cosines of its passages."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

from openlore.search.ranked.file_terms import HEADING, FileTerms
from openlore.search.ranked.vectors import Reals

#: What the best match of words adds to a passage's cosine.
WORDS_BONUS = 0.1
#: Passages are combined by a soft maximum, to which those within about this of the best add.
SOFTNESS = 0.04
#: The weights of the mean cosine and of the first passage's, which tell what a file is about.
MEAN_WEIGHT, FIRST_WEIGHT = 0.7, 0.25
#: A file that is this far below the best earns nothing, nor does a passage within its file.
FILE_RANGE, PASSAGE_RANGE = 0.53, 0.25


class Closeness(NamedTuple):
    """Of some files."""

    #: For each, whether it is embedded; and if so its score, from 0 to 1 for the best.
    is_known: NDArray[numpy.bool_]
    scores: Reals
    #: Of the closest passage in any of them.
    best_cosine: float


def closeness(
    files: Sequence[FileTerms], cosines: Sequence[Reals | None], by_words: Reals, on_subject: float
) -> Closeness | None:
    """None if no file has cosines. `by_words` scores each row of each file, from 0 to 1.

    `on_subject`, from 0 to 1, is how much it counts that a file as a whole is about the query.
    """
    is_known = numpy.array([each is not None for each in cosines])
    if not (known := [each for each in cosines if each is not None]):
        return None
    every, lengths = numpy.concatenate(known), numpy.array(list(map(len, known)))
    firsts = lengths.cumsum() - lengths
    first_rows = numpy.cumsum([0, *(len(file.rows) for file in files[:-1])])[is_known]
    rows = numpy.concatenate([f.passages[:, :2] for f, k in zip(files, is_known, strict=True) if k])
    bounds = rows + first_rows.repeat(lengths)[:, None]
    words = numpy.maximum.reduceat(numpy.append(by_words, 0), bounds.ravel())[::2]
    powers = numpy.exp((every + WORDS_BONUS * words) / SOFTNESS)
    total = SOFTNESS * numpy.log(numpy.add.reduceat(powers, firsts))
    means = numpy.add.reduceat(every, firsts) / lengths
    total += on_subject * (MEAN_WEIGHT * means + FIRST_WEIGHT * every[firsts])
    scores = numpy.zeros(len(files), numpy.float32)
    scores[is_known] = numpy.maximum(1 + (total - total.max()) / FILE_RANGE, 0)
    return Closeness(is_known, scores, float(every.max()))


def closeness_by_row(file: FileTerms, cosines: Reals) -> Reals:
    """From 0 to 1 for the rows of the closest passage. A heading goes with the passage below it."""
    scores = numpy.zeros(len(file.rows), numpy.float32)
    close = 1 + (cosines - cosines.max()) / PASSAGE_RANGE
    for passage in numpy.flatnonzero(close > 0).tolist():
        first, stop = file.passages[passage, :2].tolist()
        follows_heading = 0 < first - 1 == file.rows.item(first, HEADING)
        scores[first - follows_heading : stop] = close[passage]
    return scores
