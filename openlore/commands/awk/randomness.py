"""rand() and srand(), with the sequence that gawk gives for each seed."""

from collections import deque

_MODULUS = 0x7FFFFFFF
_DEGREE = 63
_SHUFFLED = 512


class RandomGenerator:
    """An additive feedback generator, whose results pass through a shuffling table."""

    def __init__(self) -> None:
        self.seed = 1
        self._state: deque[int] = deque(maxlen=_DEGREE)
        self._table: list[int] = []
        self._last = 0

    def reseed(self, seed: int) -> None:
        self.seed = seed
        self._table = []

    def fraction(self) -> float:
        if not self._table:
            self._start()
        low, high = self._shuffled(), self._shuffled()
        return (0.5 + (low / 2**31 + high) / 2**31 - 0.5) % 1.0

    def _start(self) -> None:
        word = self.seed & 0xFFFFFFFF
        self._state.append(word)
        for _ in range(_DEGREE - 1):
            word = (word or 123459876) * 16807 % _MODULUS
            self._state.append(word)
        self._state.rotate(-1)
        self._table = [self._next() for _ in range(_SHUFFLED)]
        self._last = self._next()
        for _ in range(10 * _DEGREE):
            self._shuffled()

    def _next(self) -> int:
        word = (self._state[0] + self._state[-1]) & 0xFFFFFFFF
        self._state.append(word)
        return word >> 1

    def _shuffled(self) -> int:
        index = self._last % _SHUFFLED
        self._last, self._table[index] = self._table[index], self._next()
        return self._last
