"""One search, from the files gathered to the hits."""

from collections.abc import Iterator, Sequence

import attrs

from openlore.documents.text import read_text
from openlore.search.ranked.passages import Passage, passage_of
from openlore.search.ranked.pools import Pool
from openlore.search.ranked.profile import LARGEST_FILE, FileTerms
from openlore.search.ranked.query import Query
from openlore.search.ranked.scoring import RankedFile, rank
from openlore.search.ranked.weighing import Weights
from openlore.vfs.tree import VirtualPath

#: How many files are scored in full, unless more hits than that are asked for.
CANDIDATES = 32


@attrs.frozen
class Hit:
    node: VirtualPath
    profile: FileTerms
    pick: RankedFile
    weights: Weights

    @property
    def score(self) -> float:
        return round(sum(self.pick.signals.values()), 4)

    def passage(self) -> Passage:
        """Reads the file, so it raises `OSError` if that has just gone."""
        text, _ = read_text(self.node, LARGEST_FILE)
        return passage_of(text or "", self.profile, self.pick.rows)

    def explanation(self) -> dict[str, object]:
        pick, weights = self.pick, self.weights
        words = weights.query.words
        spellings = {word.term: word.text for word in reversed(words)}
        counts = dict(zip(weights.columns, map(int, pick.counts), strict=True))
        fields = dict(zip(self.profile.label_keys, self.profile.notes[1], strict=True))
        return {
            "signals": {name: round(value, 4) for name, value in pick.signals.items()},
            "files_searched": weights.files,
            "words": [
                {"word": spellings[term], "count": counts[term], "files": files}
                for term, files in weights.counts.items()
                if counts[term]
            ],
            "missing": [
                spellings[term]
                for term in dict.fromkeys(word.term for word in words)
                if not self.profile.holds(term)
            ],
            "clause": " ".join(words[at].text for at in pick.clause if words[at].weight == 1),
            "labels": [
                {"field": fields[each.key][0], "value": fields[each.key][1], "files": each.files}
                for each in weights.labels
                if each.key in fields
            ],
        }


def search(text: str, pools: Sequence[Pool], limit: int) -> Iterator[Hit]:
    query = Query(text)
    if not (query.words and pools):
        return
    weights = Weights(query, pools)
    if not weights.counts:
        return
    bid, room = weights.bid(), max(CANDIDATES, limit)
    offered = [each for pool in pools for each in pool.best(bid, min(room, pool.size))]
    chosen = sorted(offered, key=lambda each: (-each.points, each.order))[:room]
    profiles = [each.pool.profile(each.number) for each in chosen]
    for _, pick in zip(range(limit), rank(profiles, weights), strict=False):
        _, _, pool, number = chosen[pick.number]
        yield Hit(pool.node(number), profiles[pick.number], pick, weights)
