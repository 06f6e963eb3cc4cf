"""The output budget, which keeps one broad command from flooding a context window."""

import re

_SIZE = re.compile(r"\s*([0-9]{1,15})\s*(|k|kb|kib|m|mb|mib)\s*", re.IGNORECASE)
_FACTORS = {"": 1, "k": 10**3, "kb": 10**3, "kib": 2**10, "m": 10**6, "mb": 10**6, "mib": 2**20}


def parse_budget(text: str) -> int | None:
    found = _SIZE.fullmatch(text)
    return int(found[1]) * _FACTORS[found[2].lower()] if found else None


class Budget:
    """Lets whole lines through until `size` bytes are used. A size of 0 lets all through."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._shown = 0
        self._unfinished = b""
        self._cut_bytes = 0
        self._cut_lines = 0

    def admit(self, data: bytes) -> bytes:
        """The part of `data` to show now."""
        if self._cut_bytes:
            self._cut(data)
            return b""
        data, self._unfinished = self._unfinished + data, b""
        room = max(0, self.size - self._shown)
        if not self.size:
            end = len(data)
        elif len(data) <= room:
            end = data.rfind(b"\n") + 1
            self._unfinished = data[end:]
        else:
            end = data.rfind(b"\n", 0, room) + 1
            if not end and not self._shown:
                # One line is longer than the whole budget. Better its start than nothing.
                end = _character_start(data, room)
            self._cut(data[end:])
        self._shown += end
        return data[:end]

    def release(self) -> bytes:
        """The last line, if it has no newline."""
        rest, self._unfinished = self._unfinished, b""
        self._shown += len(rest)
        return rest

    def notice(self, stream: str) -> str:
        if not self._cut_bytes:
            return ""
        return (
            f"openlore: {stream} truncated: cut at the output budget of {self.size} bytes, "
            f"leaving out {self._cut_lines} lines ({self._cut_bytes} bytes). Narrow the command: "
            "name fewer paths, use grep -l or -m, pipe to head, or read a part with "
            "sed -n 'FROM,TOp'. OPENLORE_BUDGET=BYTES changes the budget, and 0 lifts it.\n"
        )

    def _cut(self, data: bytes) -> None:
        self._cut_bytes += len(data)
        self._cut_lines += data.count(b"\n")


def _character_start(data: bytes, at: int) -> int:
    for start in range(at, max(0, at - 4), -1):
        if data[start] & 0xC0 != 0x80:
            return start
    return at
