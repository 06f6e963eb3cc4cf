"""The refusal that a client should answer by trying again."""

import math

USUAL_WAIT = 5


class Busy(Exception):
    """The text is for the client. `too_often` blames its own rate, and not the server's load."""

    def __init__(self, cause: str, wait: float = USUAL_WAIT, too_often: bool = False) -> None:
        self.retry_after = max(1, math.ceil(wait))
        self.too_often = too_often
        super().__init__(f"{cause}; try again in {self.retry_after} s")
