"""The WebAuthn relying party: the options for the browser, and the checks on its answers."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from attrs import frozen
from webauthn import (
    generate_authentication_options,
    generate_registration_options,
    verify_authentication_response,
    verify_registration_response,
)
from webauthn.helpers import (
    base64url_to_bytes,
    bytes_to_base64url,
    options_to_json_dict,
    parse_client_data_json,
)
from webauthn.helpers.exceptions import WebAuthnException
from webauthn.helpers.structs import (
    AuthenticatorSelectionCriteria,
    PublicKeyCredentialDescriptor,
    ResidentKeyRequirement,
)

from openlore.access.credentials.passkeys import Passkey
from openlore.access.principal import Principal
from openlore.base.errors import Refusal, Unauthenticated
from openlore.web.signin.addresses import PasskeySite

Json = dict[str, Any]

_PROMPT_MILLISECONDS = 120_000
_LONGEST_ID = 1023


@frozen
class RelyingParty:
    """Registers and verifies passkeys. A challenge is a ticket's secret, which is base64url."""

    site: PasskeySite

    def creation_options(self, holder: Principal, challenge: str, held: list[Passkey]) -> Json:
        options = generate_registration_options(
            rp_id=self.site.id,
            rp_name=self.site.name,
            user_name=holder.name,
            user_id=hashlib.sha256(holder.id.encode()).digest(),
            challenge=base64url_to_bytes(challenge),
            timeout=_PROMPT_MILLISECONDS,
            authenticator_selection=AuthenticatorSelectionCriteria(
                resident_key=ResidentKeyRequirement.REQUIRED
            ),
            exclude_credentials=[
                PublicKeyCredentialDescriptor(base64url_to_bytes(each.id)) for each in held
            ],
        )
        return {"publicKey": options_to_json_dict(options)}

    def request_options(self, challenge: str) -> Json:
        options = generate_authentication_options(
            rp_id=self.site.id,
            challenge=base64url_to_bytes(challenge),
            timeout=_PROMPT_MILLISECONDS,
        )
        return {"publicKey": options_to_json_dict(options)}

    def created(self, answer: Json, challenge: str) -> tuple[str, bytes, int]:
        """Verify a registration. Returns the credential's ID, public key and counter."""
        with _verifying():
            made = verify_registration_response(credential=answer, **self._expected(challenge))
        if not 0 < len(made.credential_id) <= _LONGEST_ID:
            raise Refusal(f"a passkey's ID must have 1 to {_LONGEST_ID} bytes")
        return bytes_to_base64url(made.credential_id), made.credential_public_key, made.sign_count

    def asserted(self, answer: Json, challenge: str, passkey: Passkey) -> int:
        """Verify a sign-in. Returns the new value of the passkey's counter."""
        with _verifying():
            return verify_authentication_response(
                credential=answer,
                credential_public_key=passkey.public_key,
                credential_current_sign_count=passkey.sign_count,
                **self._expected(challenge),
            ).new_sign_count

    def _expected(self, challenge: str) -> Json:
        return {
            "expected_challenge": base64url_to_bytes(challenge),
            "expected_rp_id": self.site.id,
            "expected_origin": [str(origin) for origin in self.site.origins],
        }


def challenge_in(answer: Any) -> str:
    try:
        client_data = base64url_to_bytes(answer["response"]["clientDataJSON"])
        return bytes_to_base64url(parse_client_data_json(client_data).challenge)
    except Exception:
        raise Refusal("the body is not the answer of a passkey") from None


@contextmanager
def _verifying() -> Iterator[None]:
    try:
        yield
    except WebAuthnException as error:
        raise Unauthenticated(f"the passkey's answer was refused: {str(error)[:300]}") from None
    except Exception:
        # The library's CBOR, ASN.1 and key parsers each fail in their own way.
        raise Refusal("the passkey's answer is malformed") from None
