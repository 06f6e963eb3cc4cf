"""From words to strings. Expansion reaches the interpreter only through `ExpansionContext`."""
