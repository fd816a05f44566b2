"""What an owner wants: a wish per use, with exceptions per vendor, token and path."""

from typing import Literal

from msgspec import Struct

from botstance.registry import Use, Vendor

Choice = Literal["allow", "refuse"]
# Consent to lift each block that breaks a policy.
EVERY_BLOCK = "all"


class Wish(Struct, frozen=True):
    """A choice to allow or refuse. `paths` are patterns that get the other answer."""

    choice: Choice
    paths: tuple[str, ...] = ()
    # False in the goal of a token that an allow does not speak for: only its paths are closed.
    opens: bool = True


ALLOW = Wish("allow")
REFUSE = Wish("refuse")


class Policy(Struct, frozen=True):
    """An owner's wishes. A token's outranks its vendor's, and a vendor's outranks the use's."""

    uses: dict[Use, Wish] = {}
    # Vendor names and tokens are spelt as in the registry. A token need not be in it.
    vendors: dict[str, dict[Use, Wish]] = {}
    tokens: dict[str, Wish] = {}
    # Paths of URLs that every allow must leave open.
    must_stay_open: tuple[str, ...] = ()
    # Tokens that are neither edited nor checked.
    ignored: tuple[str, ...] = ()
    # Ranges, paths and tokens that a guard always serves. Only a guard reads them.
    exempt: tuple[str, ...] = ()

    def wish(self, vendor: str, use: Use) -> Wish | None:
        """The wish for a vendor's use: the vendor's own, else the use's, else None."""
        return self.vendors.get(vendor, {}).get(use, self.uses.get(use))

    def names(self, vendor: str, use: Use) -> bool:
        """Whether the vendor has a wish of its own for the use."""
        return use in self.vendors.get(vendor, {})

    def speaks_for(self, vendor: Vendor, use: Use) -> bool:
        """Whether an allow of the use covers the vendor. A refusal covers every vendor."""
        return vendor.major or self.names(vendor.name, use)
