"""Makes commands from the grammars in `grammars/`, starting at the rule `command`.

A rule is `NAME ::= ONE ¦ OTHER`, and goes on in indented lines. `«NAME»` stands for another rule;
`«NAME?»`, `«NAME*»` and `«NAME+»` repeat it, joined by spaces if one comes before the sign.
`␤` is a newline and `␣` a space.
"""

import re
from pathlib import Path
from random import Random

GRAMMARS = {path.stem: path for path in sorted(Path(__file__).parent.glob("grammars/*.txt"))}
_REFERENCE = re.compile(r"«([\w-]+)( ?)([?*+]?)»")
_REPEATS = {"": (1, 1), "?": (0, 1), "*": (0, 3), "+": (1, 3)}
_DEEPEST = 7


def read_rules(text):
    rules = {}
    for line in text.split("\n"):
        if heading := re.fullmatch(r"([\w-]+) ::=(.*)", line):
            alternatives, line = rules.setdefault(heading[1], []), heading[2]
        if line.startswith(" "):
            alternatives += [each.strip() for each in line.split("¦")]
    return rules


def expand(rules, name, random, depth=0):
    """Past a certain depth only first alternatives are chosen, so those must not recur."""

    def replace(reference):
        count = random.randint(*_REPEATS[reference[3]])
        parts = [expand(rules, reference[1], random, depth + 1) for _ in range(count)]
        return reference[2].join(parts)

    chosen = rules[name][0] if depth > _DEEPEST else random.choice(rules[name])
    return _REFERENCE.sub(replace, chosen).replace("␤", "\n").replace("␣", " ")


def generate(grammar, seed, count):
    """Up to `count` different commands, the same ones for the same seed."""
    rules, random = read_rules(GRAMMARS[grammar].read_text("utf-8")), Random(f"{grammar} {seed}")
    return list(dict.fromkeys(expand(rules, "command", random) for _ in range(count)))
