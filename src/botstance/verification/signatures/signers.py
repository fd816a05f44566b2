"""Which signer a request's signatures prove, and which bot that is."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache

from botstance._util.extras import MissingExtraError, explaining_extras
from botstance._util.patterns import regex
from botstance.registry import Registry, Token
from botstance.verification.signatures import proofs
from botstance.verification.signatures.headers import Signature, signatures_in
from botstance.verification.signatures.keys import Keys, signer_of
from botstance.verification.signatures.proofs import Proof

# The method, the URL, the headers and the time.
_Request = tuple[str, str, Mapping[str, str], float]

SKEW = 30
LONGEST_LIFE = 86_400
_URL = regex(r"(?:(https?)://([^/?#]*))?([^#]*)", re.IGNORECASE)
# Of several signatures, the one that says most speaks for the request.
_WEIGHTS = {proofs.KEYS_PENDING: 2, proofs.NO_KEYS: 2, proofs.UNKNOWN_SIGNER: 0}


@cache
def missing_extra() -> str:
    """The install line, or nothing if signatures can be checked."""
    try:
        with explaining_extras():
            import botstance.verification.signatures.crypto  # noqa: F401
    except MissingExtraError as error:
        return str(error)
    return ""


def missing_extra_note() -> str:
    return f"No signature was checked: {missing_extra()}"


class Signers:
    """The known signers: the registry's, and those `given` with keys from the user.

    `keys_of` takes a signer and a key's id.
    """

    def __init__(
        self, registry: Registry, given: Iterable[str], keys_of: Callable[[str, str], Keys]
    ) -> None:
        self._keys_of = keys_of
        self._tokens: dict[str, list[Token]] = {signer: [] for signer in given}
        for token in registry.tokens:
            if (url := token.verification.signature_agent) and (signer := signer_of(url)):
                self._tokens.setdefault(signer, []).append(token)

    def check(
        self, named: str | None, method: str, url: str, headers: Mapping[str, str], time: float
    ) -> Proof | None:
        """The proof, or None if the request is unsigned. `named` is the User-Agent's token.

        The headers' names are in lower case. A negative `time` is an unknown one.
        """
        request = method, url, headers, time
        found = [
            each if isinstance(each, Proof) else self._proof(each, named, request)
            for each in signatures_in(headers)
        ]
        return max(found, key=_weight, default=None)

    def _proof(self, signature: Signature, named: str | None, request: _Request) -> Proof:
        signer = signer_of(signature.agent)
        if signer not in self._tokens:
            # The sender chose the path, where the origin may serve anyone's upload.
            signer = "/".join(signer.split("/")[:3])
        if (tokens := self._tokens.get(signer)) is None:
            return proofs.UNKNOWN_SIGNER
        if named and all(token.token != named for token in tokens):
            return proofs.OTHER_SIGNER
        if missing_extra():
            return proofs.NOT_INSTALLED
        if failure := self._failure(signature, signer, request):
            return failure
        if not named and len({token.purpose for token in tokens}) == 1:
            named = tokens[0].token
        return Proof("verified", f"The request is signed by {signer}.", signer, named)

    def _failure(self, signature: Signature, signer: str, request: _Request) -> Proof | None:
        from botstance.verification.signatures.crypto import Message, matches

        method, url, headers, time = request
        if time < 0:
            return proofs.NO_TIME
        if time < signature.created - SKEW:
            return proofs.EARLY
        if time > signature.expires + SKEW:
            return proofs.EXPIRED
        scheme, host, target = _URL.findall(url)[0]
        if not (host := host or headers.get("host", "")):
            return proofs.NO_HOST
        unseen = signature.components - headers.keys()
        if any(name[:1] != "@" for name in unseen) or ("@method" in unseen and not method):
            return proofs.PART_UNSEEN
        known = self._keys_of(signer, signature.key_id)
        if not (keys := known.named(signature.key_id)):
            absent = {"offline": proofs.NO_KEYS_OFFLINE, "failed": proofs.NO_KEYS}
            why = absent.get(known.source, proofs.UNKNOWN_KEY)
            return proofs.KEYS_PENDING if known.is_pending else why
        if known.source != "given" and time > signature.created + LONGEST_LIFE + SKEW:
            return proofs.EXPIRED
        keys = [
            key
            for key in keys
            if key.not_before - SKEW <= time <= (key.expires or time) + SKEW
            and not 0 < key.withdrawn <= time
        ]
        if not keys:
            return proofs.KEYS_PENDING if known.is_pending else proofs.KEY_EXPIRED
        # A server behind a proxy that ends TLS sees http, and most logs hold no scheme.
        for each in ("https",) if scheme.lower() == "https" else ("https", "http"):
            message = Message(method.upper(), f"{each}://{host}", target, headers)
            if any(matches(signature, key, message) for key in keys):
                return None
        return proofs.MISMATCH


def _weight(proof: Proof) -> int:
    return 3 + bool(proof.token) if proof.status == "verified" else _WEIGHTS.get(proof, 1)
