"""The words of a text that are worth searching for."""

import re
import unicodedata

_COMMON_WORDS = """
    a about after again all also am an and any are as at be because been before being but by can
    could d did do does doing don for from get had has have he her here him his how i if in into is
    it its just let like ll m may me more most my no not now of ok okay on only or other our out
    over please re s shall she should so some such t than thank thanks that the their them then
    there these they this those to too up us ve very want was we were what when where which while
    who why will with would yes you your
"""
_COMMON = frozenset(_COMMON_WORDS.split())


def all_words(text: str) -> list[str]:
    """In order, each once."""
    return list(dict.fromkeys(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", text).lower())))


def telling_words(text: str) -> list[str]:
    return [word for word in all_words(text) if word not in _COMMON]


def is_borne_out(claim: str, evidence: str) -> bool:
    """A cheap test of a model's text: a quarter of its words must come from what it was shown."""
    # Five letters, so that "expires" is borne out by "expiry".
    known = {word[:5] for word in telling_words(evidence)}
    said = [word[:5] for word in telling_words(claim)]
    return bool(said) and sum(word in known for word in said) * 4 >= len(said)
