"""What the rules for Caddy, Apache and Cloudflare share."""

from botstance.guard.export.model import Model, Paths

# Neither Caddy nor Apache can loop, so each step of resolving a target is written out.
STEPS = 16
UNRESOLVED = f"A path that takes more than {STEPS} steps to resolve is judged only as it was sent."


def path_lists(model: Model) -> dict[Paths, int]:
    """A number for each distinct list of rules, so that bots can share it."""
    distinct = dict.fromkeys(paths for bots in model.bots for paths in bots.paths)
    return {paths: number for number, paths in enumerate(distinct)}
