"""ECDSA and RSA host keys, for clients that cannot use the main key's type.

They are computed from the main key, so every node of a cluster and every restored backup has the
same ones, and no further secret is stored. Clients pin them: the computation must never change.
"""

import itertools
import math
from collections.abc import Iterator

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from twisted.conch.ssh.common import MP
from twisted.conch.ssh.keys import Key

_RSA_BITS = 3072
_RSA_EXPONENT = 65537
_P256_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551


def ecdsa_key(main: Key) -> Key:
    """The P-256 key that belongs to `main`."""
    # 64 extra bits make the remainder uniform (FIPS 186-5, A.2.1).
    value = _derive(main, "ecdsa", 256 + 64) % (_P256_ORDER - 1) + 1
    return Key(ec.derive_private_key(value, ec.SECP256R1()))


def rsa_key(main: Key) -> Key:
    """The RSA key that belongs to `main`. It takes about a second: call it in a thread."""
    p, q = itertools.islice(_primes(main), 2)
    d = pow(_RSA_EXPONENT, -1, math.lcm(p - 1, q - 1))
    crt = rsa.rsa_crt_dmp1(d, p), rsa.rsa_crt_dmq1(d, q), rsa.rsa_crt_iqmp(p, q)
    public = rsa.RSAPublicNumbers(_RSA_EXPONENT, p * q)
    # OpenSSL checks the key here, with a full test that both factors are prime.
    return Key(rsa.RSAPrivateNumbers(p, q, d, *crt, public).private_key())


def _primes(main: Key) -> Iterator[int]:
    bits, small_factors = _RSA_BITS // 2, math.lcm(*range(2, 4000))
    for number in itertools.count():
        # The top two bits give the product its full length.
        odd = _derive(main, f"rsa {number}", bits) | 0b11 << (bits - 2) | 1
        suitable = math.gcd(odd, small_factors) == 1 and odd % _RSA_EXPONENT != 1
        if suitable and pow(2, odd - 1, odd) == 1:
            yield odd


def _derive(main: Key, purpose: str, bits: int) -> int:
    numbers = main.data()
    secret = numbers.get("k") or MP(numbers.get("privateValue") or numbers["d"])
    info = f"openlore host key: {purpose}".encode()
    return int.from_bytes(HKDF(hashes.SHA256(), bits // 8, None, info).derive(secret))
