"""A passkey in software, and a browser's part in its ceremonies."""

import base64
import hashlib
import json
import os
from urllib.parse import urlsplit

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from webauthn.helpers import bytes_to_base64url as text
from webauthn.helpers import encode_cbor

_PRESENT_AND_VERIFIED, _HAS_KEY = 0x05, 0x40


class Authenticator:
    def __init__(self, daemon):
        self.origin = f"http://localhost:{daemon.http_port}"
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.id = os.urandom(20)
        self.count = 0

    @property
    def public_key(self):
        point = self.key.public_key().public_numbers()
        return encode_cbor({1: 2, 3: -7, -1: 1, -2: point.x.to_bytes(32), -3: point.y.to_bytes(32)})

    def record(self, identity, name):
        """As an entry of `passkeys_file`."""
        credential = {
            "id": base64.b64encode(self.id).decode(),
            "publicKey": base64.b64encode(self.public_key).decode(),
            "authenticator": {"signCount": self.count},
        }
        created = "2026-07-09T10:00:00.123456789Z"
        return {"name": name, "identity": identity, "created_at": created, "credential": credential}

    def create(self, options):
        data = self._data(options["rp"]["id"], _HAS_KEY) + bytes(16)
        data += len(self.id).to_bytes(2) + self.id + self.public_key
        attestation = encode_cbor({"fmt": "none", "attStmt": {}, "authData": data})
        client_data = self._client_data("webauthn.create", options)
        return self._answer(clientDataJSON=client_data, attestationObject=attestation)

    def get(self, options):
        data, client_data = self._data(options["rpId"]), self._client_data("webauthn.get", options)
        signed = data + hashlib.sha256(client_data).digest()
        signature = self.key.sign(signed, ec.ECDSA(hashes.SHA256()))
        return self._answer(clientDataJSON=client_data, authenticatorData=data, signature=signature)

    def register(self, person, url):
        path = urlsplit(url).path
        begun = person.post(f"{path}/begin")
        assert begun.status == 200, begun.text
        return person.send(f"{path}/finish", self.create(begun.json["publicKey"]))

    def assertion(self, person):
        return self.get(person.post("/passkey/login/begin").json["publicKey"])

    def sign_in(self, person):
        return person.send("/passkey/login/finish", self.assertion(person))

    def _data(self, rp_id, flags=0):
        self.count += 1
        digest = hashlib.sha256(rp_id.encode()).digest()
        return digest + bytes([_PRESENT_AND_VERIFIED | flags]) + self.count.to_bytes(4)

    def _client_data(self, kind, options):
        fields = {"type": kind, "challenge": options["challenge"], "origin": self.origin}
        return json.dumps(fields).encode()

    def _answer(self, **response):
        encoded = {name: text(value) for name, value in response.items()}
        ids = dict.fromkeys(("id", "rawId"), text(self.id))
        return {**ids, "type": "public-key", "response": encoded}


def plug_in_authenticator(page):
    """Give a Playwright page a virtual passkey device."""
    devtools = page.context.new_cdp_session(page)
    devtools.send("WebAuthn.enable")
    options = {"protocol": "ctap2", "transport": "internal"}
    options |= dict.fromkeys(("hasResidentKey", "hasUserVerification", "isUserVerified"), True)
    devtools.send("WebAuthn.addVirtualAuthenticator", {"options": options})
