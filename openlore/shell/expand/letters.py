"""Changes the case of letters one for one, as the C library does: `ß` never becomes `SS`."""

_CONVERSIONS = {"^": str.upper, ",": str.lower, "~": str.swapcase}


def with_case(text: str, operator: str) -> str:
    """`operator` is `^` for upper case, `,` for lower case or `~` to swap."""
    convert = _CONVERSIONS[operator]
    if text.isascii():
        return convert(text)
    return "".join(new if len(new := convert(old)) == 1 else old for old in text)
