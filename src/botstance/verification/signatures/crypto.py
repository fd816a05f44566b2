"""Whether a key made a signature. Only this module needs the extra `signatures`."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from cryptography.hazmat.primitives.asymmetric import ed25519, rsa
from http_message_signatures import algorithms
from http_message_signatures.exceptions import HTTPMessageSignaturesException
from http_message_signatures.resolvers import HTTPSignatureComponentResolver, MappingKeyResolver
from http_message_signatures.signatures import HTTPMessageVerifier

from botstance.verification.signatures.headers import TAG, Signature
from botstance.verification.signatures.keys import Key


class Message(NamedTuple):
    method: str
    # The scheme and authority.
    url: str
    target: str
    headers: Mapping[str, str]


class _Components(HTTPSignatureComponentResolver):
    """Takes the target as sent. The library refuses a URL with `|` or `[`, which browsers send."""

    def __init__(self, message: Message) -> None:
        super().__init__(message)  # type: ignore[no-untyped-call]
        path, mark, query = message.target.partition("?")
        self.url_parts = replace(self.url_parts, path=path, query=query if mark else None)


class _Verifier(HTTPMessageVerifier):
    def validate_created_and_expires(self, sig_input: Any, max_age: Any = None) -> None:
        """The caller has compared them with the request's own time, which need not be now."""


def matches(signature: Signature, key: Key, message: Message) -> bool:
    with suppress(HTTPMessageSignaturesException, ValueError):
        verifier = _Verifier(
            signature_algorithm=algorithms.RSA_PSS_SHA512 if key.exponent else algorithms.ED25519,
            key_resolver=MappingKeyResolver(
                public_keys={signature.key_id: _public_key(key)}, private_keys={}
            ),
            component_resolver_class=_Components,
        )
        # RFC 9421 lets a signer add parameters, and the signature covers them.
        vars(verifier)["signature_metadata_parameters"] = signature.parameters
        return bool(verifier.verify(message, expect_tag=TAG, expect_label=signature.label))
    return False


def _public_key(key: Key) -> ed25519.Ed25519PublicKey | rsa.RSAPublicKey:
    if key.exponent:
        return rsa.RSAPublicNumbers(key.exponent, int.from_bytes(key.material)).public_key()
    return ed25519.Ed25519PublicKey.from_public_bytes(key.material)
