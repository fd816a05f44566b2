"""Every answer that the check of a signature can give."""

from typing import Literal

from msgspec import Struct

from botstance.verification.verdicts import SIGNED, Verdict


class Proof(Struct, frozen=True):
    """What a request's signature shows."""

    status: Literal["verified", "invalid", "unverified"]
    reason: str
    signer: str | None = None
    """The origin or key URL whose key made the signature, once that is proven."""
    token: str | None = None
    """The bot that it verifies. None for a signer that the registry ties to no one bot."""

    def verdict(self, by_address: Verdict) -> Verdict:
        """The verdict on the request, given the one that its address alone earns."""
        if self.status == "verified":
            return SIGNED
        if by_address.status == "forged" and self in _KEYS_UNSEEN:
            return Verdict("unverified", self.reason)
        return by_address


class Identity(Struct, frozen=True):
    """Who sent a request, by its User-Agent, signature and address together."""

    token: str | None
    verdict: Verdict
    signature: Proof | None


MALFORMED = Proof("invalid", "The signature's headers are malformed.")
TOO_LARGE = Proof("invalid", "The signature's headers are too large.")
INCOMPLETE = Proof("invalid", "The signature lacks its key's name or its times.")
NO_SITE = Proof("invalid", "The signature covers neither @authority nor @target-uri.")
BAD_ALGORITHM = Proof("invalid", "The signature's algorithm is neither Ed25519 nor RSA-PSS.")
EARLY = Proof("invalid", "The signature is dated after the request.")
EXPIRED = Proof("invalid", "The signature had expired.")
KEY_EXPIRED = Proof("invalid", "The signer's key was not in force at the time.")
MISMATCH = Proof("invalid", "The signature does not match the request.")

NO_SIGNER = Proof("unverified", "The signature covers no https URL in Signature-Agent.")
UNKNOWN_SIGNER = Proof("unverified", "The signer is not in the registry, and has no given keys.")
OTHER_SIGNER = Proof("unverified", "The registry does not list the signer for the bot named.")
NOT_INSTALLED = Proof("unverified", "Checking a signature takes the extra 'signatures'.")
NO_TIME = Proof("unverified", "The request has no time to check its signature by.")
NO_HOST = Proof("unverified", "The request's host, which the signature covers, is not known.")
PART_UNSEEN = Proof("unverified", "A header or part that the signature covers was not recorded.")
KEYS_PENDING = Proof("unverified", "The signer's keys are being fetched.")
NO_KEYS = Proof("unverified", "The signer's keys could not be fetched.")
NO_KEYS_OFFLINE = Proof("unverified", "Offline, with no saved copy of the signer's keys.")
UNKNOWN_KEY = Proof("unverified", "The signature names a key that is not among the signer's.")

_KEYS_UNSEEN = (KEYS_PENDING, NO_KEYS, NO_KEYS_OFFLINE, NOT_INSTALLED)
