"""The X-OpenLore-Signature header: an HMAC of an upload, made with an inbox token's secret."""

import re
import time
from typing import Self

from attrs import frozen

from openlore.access.credentials.inbox_tokens import SIGNATURE_WINDOW
from openlore.base.errors import Unauthenticated

_HEADER = re.compile(r"t=([0-9]{1,12}), ?v([12])=([0-9a-fA-F]{64})")


@frozen
class Signature:
    """A parsed signature header whose time is acceptable. Its digest is not yet checked."""

    #: Seconds since the epoch, as they were sent.
    time: str
    #: Version 2 signs the request's target and Content-Type too; version 1 only time and body.
    covers_target: bool
    digest: str

    @classmethod
    def parse(cls, header: str) -> Self:
        """Raises `Unauthenticated` for a malformed header, or for a time that is too far off."""
        found = _HEADER.fullmatch(header.strip())
        if found is None:
            raise Unauthenticated("the signature must look like t=UNIXTIME,v2=HEX")
        if abs(time.time() - int(found[1])) > SIGNATURE_WINDOW:
            raise Unauthenticated(f"the signature's time is over {SIGNATURE_WINDOW} s from ours")
        return cls(found[1], found[2] == "2", found[3])

    def message(self, target: bytes, content_type: bytes, body: bytes) -> bytes:
        """The bytes that it must have signed. `target` is the path with its query, as sent."""
        if self.covers_target:
            return b"\n".join([b"v2", self.time.encode(), target, content_type, body])
        return b".".join([self.time.encode(), body])
