"""Picks the entries that bear on a prompt, for recall.

A search always has a best hit, but most prompts have no relevant entry. So each candidate gets an
absolute score, from its words and its meaning, and only those above a threshold are kept.
`benchmarks/recall.py` measures the constants here.
"""

import math
from collections.abc import Collection, Sequence
from itertools import islice

from openlore.knowledge.config import SearchSettings
from openlore.knowledge.scope import Project
from openlore.knowledge.search import Results, keys_by_words, outer_terms, similarities
from openlore.knowledge.store import Condition, Store, placeholders
from openlore.knowledge.words import all_words, content_words

_CANDIDATES = 30
#: Rarity is judged as if there were this many more entries: a small store's topic is in all of it.
_PRIOR_ENTRIES = 1000
#: A word in the key or tags counts this many times, and at least this much.
_KEY_WEIGHT, _MIN_KEY_WEIGHT = 1.5, 1.1
#: With a model, the score is the cosine plus this much of the score by words.
_WORDS_WEIGHT = 0.12
#: The score by words that is enough whatever the model says, as when an error code matches.
_SURE_BY_WORDS = 1.1
#: If the best entry passes the threshold, so do those with this share of its score.
_MIN_SHARE = 0.75
#: About the cosine that nomic-embed-text gives unrelated texts, where other models give 0.
_NOMIC_BASELINE = 0.35

#: Words that are rare in entries, yet say little in a prompt.
_COMMON_IN_PROMPTS = frozenset(
    all_words("""
        add anything change class code create else explain file first fix function give go
        implement keep last line lines list make mean move need new one put read remove script show
        something tell thing try two use variable way work works write
    """)
)
_COMMON_WEIGHT = 0.2
#: Prompts that no project's knowledge helps with. The more a prompt is like them, the more an entry
#: must score.
_GENERIC_PROMPTS = (
    "go on and do the next step",
    "thank you, that is fine",
    "no, that is wrong, try again",
    "what did you just change?",
    "explain what this code does",
    "refactor this function to make it simpler",
    "rename this variable",
    "clean up the code in this file",
    "write a small program that solves a puzzle",
    "implement a classic algorithm and data structure",
    "how does this programming language feature work?",
    "write a poem or a story",
    "answer a general knowledge question",
    "reformat this text",
    "add a comment here",
    "which files are in this folder?",
)
_GENERIC_WEIGHT, _USUAL_GENERICNESS = 0.4, 0.175


def relevant_entries(project: Project, prompt: str, limit: int, seconds: float) -> Results:
    """The winning entries that bear on `prompt`, best first. The model gets `seconds` to answer."""
    config, store, scope = project
    visible, terms = scope.visible(), outer_terms(content_words(prompt))
    ((count,),) = store.execute(f"SELECT count(*) FROM entries WHERE {visible.sql}", visible.values)
    if not terms or not count:
        return Results([], [])
    near = similarities(project, visible, prompt, _CANDIDATES, seconds, catch_up=False)
    cosines = _comparable(near.by_key or {}, config.search)
    keys = {*keys_by_words(store, visible, terms, _CANDIDATES), *cosines}
    by_words = _word_scores(store, visible, terms, keys)
    # The more entries there are, the higher the best of the unrelated ones scores by chance.
    min_by_words = 0.47 + 0.13 * math.log10(count)
    min_combined = max(config.search.min_similarity, 0.01) + 0.02 * math.log10(count)
    if cosines and config.search.embedding_provider == "builtin":
        min_combined += _GENERIC_WEIGHT * (_genericness(project, prompt) - _USUAL_GENERICNESS)
        min_combined = max(min_combined, 0.01)

    def score(key: str) -> float:
        """A multiple of the threshold."""
        if not cosines or (near.needs_embedding and key not in cosines):
            return by_words[key] / min_by_words
        cosine = cosines.get(key, min(cosines.values()))
        combined = (cosine + _WORDS_WEIGHT * by_words[key]) / min_combined
        return max(combined, by_words[key] >= _SURE_BY_WORDS)

    ranked = sorted(((score(key), key) for key in keys), key=lambda pair: (-pair[0], pair[1]))
    least = _MIN_SHARE * ranked[0][0] if ranked and ranked[0][0] >= 1 else math.inf
    winners = (scope.resolve(key).winner for value, key in ranked if value >= least)
    return Results(list(islice(filter(None, winners), limit)), [], near.needs_embedding)


def _genericness(project: Project, prompt: str) -> float:
    """The cosine between `prompt` and the mean of `_GENERIC_PROMPTS`, by the built-in model."""
    from openlore.knowledge.models import embedder_for

    embedder = embedder_for(project.config)
    assert embedder is not None
    own, *generic = embedder.embed([prompt, *_GENERIC_PROMPTS], math.inf, is_query=True)
    mean = [sum(column) for column in zip(*generic, strict=True)]
    return math.fsum(a * b for a, b in zip(own, mean, strict=True)) / math.hypot(*mean)


def _comparable(cosines: dict[str, float], settings: SearchSettings) -> dict[str, float]:
    """Cosines on the scale of the built-in model."""
    if settings.embedding_provider == "builtin" or "nomic" not in settings.embedding_model:
        return cosines
    return {key: (x - _NOMIC_BASELINE) / (1 - _NOMIC_BASELINE) for key, x in cosines.items()}


def _word_scores(
    store: Store, among: Condition, terms: Sequence[str], keys: Collection[str]
) -> dict[str, float]:
    """For each key, the summed rarity of the terms that its entry has, scaled for their number."""
    listed = f"folded_key IN ({placeholders(list(keys))}) AND negated IS NULL AND {among.sql}"
    key_of = dict(
        store.execute(f"SELECT id, folded_key FROM entries WHERE {listed}", (*keys, *among.values))
    )
    total = store.execute("SELECT count(*) FROM entries").fetchall()[0][0] + _PRIOR_ENTRIES
    matches = "FROM entry_words WHERE entry_words MATCH ?"

    def keys_matching(query: str) -> set[str]:
        among_keys = f"SELECT rowid {matches} AND +rowid IN ({placeholders(list(key_of))})"
        return {key_of[found] for (found,) in store.execute(among_keys, (query, *key_of))}

    scores = dict.fromkeys(keys, 0.0)
    for term in terms:
        phrase = f'"{term}"'
        ((count,),) = store.execute(f"SELECT count(*) {matches}", (phrase,))
        if not count:
            continue
        rarity = math.log(total / count) / math.log(total)
        in_key = keys_matching(f"{{key tags}}: {phrase}")
        for key in keys_matching(phrase):
            weight = max(rarity * _KEY_WEIGHT, _MIN_KEY_WEIGHT) if key in in_key else rarity
            weight *= _COMMON_WEIGHT if term in _COMMON_IN_PROMPTS else 1
            scores[key] += weight / math.sqrt(len(terms))
    return scores
