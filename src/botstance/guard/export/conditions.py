"""What the rules for Caddy, Apache and Cloudflare share."""

from botstance.guard.export.model import Model
from botstance.guard.export.targets import LONGEST_REGEX, RegexSyntax

# Neither Caddy nor Apache can loop, so each step of resolving a target is written out.
STEPS = 16


def path_notes(model: Model, syntax: RegexSyntax, longest: int = LONGEST_REGEX) -> list[str]:
    """What rules that resolve a target in `STEPS` steps leave out."""
    lists = model.path_lists
    notes = [f"A path that takes more than {STEPS} steps to resolve is judged only as it was sent."]
    if overlong := sum(len(syntax.overlong(paths, longest)) for paths in lists):
        notes.append(f"Rules that are too long for a regex err towards open: {overlong:,}.")
    return notes if lists else []
