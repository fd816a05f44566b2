"""What an owner does to publish an edit, on their own platform."""

from datetime import date

from msgspec import Struct

from botstance.policy.gate import Breach
from botstance.registry.platforms import Kind


class LastStep(Struct, frozen=True):
    """A file to upload, code to paste or a switch to turn, and what the site then serves."""

    platform: str
    name: str
    kind: Kind
    # Empty where nothing is to be done.
    instructions: list[str]
    source: str
    checked: date
    # The file or the code, and the name to save it under.
    text: str = ""
    file_name: str = ""
    served: str = ""
    # What a switch does to the owner's wishes, a sentence each, and where it breaks the policy.
    effects: list[str] = []
    breaches: list[Breach] = []
    notes: list[str] = []
