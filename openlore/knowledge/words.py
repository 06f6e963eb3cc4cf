"""Splitting text into the words that are indexed and searched for."""

from openlore.base.words import STOP_WORDS, folded, words_of

# Prompts are conversation, so they have more empty words than a search has.
_FILLER = """
    again all d don get here just let like ll m may more most now ok okay only other out over
    please re shall some thank thanks too up us ve very want yes
"""
_STOP_WORDS = STOP_WORDS.union(_FILLER.split())


def index_text(text: str) -> str:
    """The folded words of `text` and their parts, separated by spaces, for the full-text index."""
    return " ".join(folded(word) for group in words_of(text) for word in group)


def all_words(text: str) -> list[str]:
    """The folded words to look for, given `text`: in order, each once.

    A script without spaces gives pairs of characters. A single one would match too much, unless
    it stands alone.
    """
    found: list[str] = []
    last_pair = ""
    for group in words_of(text):
        word = group[0]
        if is_pair := len(word) == 2 and group[1:] == [word[0]] and not word.isascii():
            found.append(word)
        elif word != last_pair[1:]:
            found += group
        last_pair = word if is_pair else ""
    return list(dict.fromkeys(filter(None, map(folded, found))))


def content_words(text: str) -> list[str]:
    """`all_words`, without English stop words."""
    return [word for word in all_words(text) if word not in _STOP_WORDS]


def is_supported_by(claim: str, evidence: str) -> bool:
    """Whether a quarter of the words of a model's `claim` come from the text that it was shown."""
    # Five letters, so that "expiry" supports "expires".
    known = {word[:5] for word in content_words(evidence)}
    said = [word[:5] for word in content_words(claim)]
    return bool(said) and sum(word in known for word in said) * 4 >= len(said)
