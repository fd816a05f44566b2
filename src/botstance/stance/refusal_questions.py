"""What a filter asks of every site: whose refusal counts, for a use or for one crawler."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from botstance._util.wording import listed
from botstance.errors import InputError
from botstance.registry import USAGE_TOKEN, USES, Registry, Token, Use
from botstance.robots.file import WILDCARD
from botstance.stance.fallbacks import fallbacks_for

# A whole User-Agent header may hold commas too, but not only between bare names.
_NAMES = re.compile(r"\s*+[^\s,()]*\s*+(?:,\s*+[^\s,()]*\s*+)+")


class RefusalQuestion(NamedTuple):
    # The use whose Content-Signal and Content-Usage count, if any.
    use: Use | None
    tokens: tuple[str, ...]
    # Search crawlers that govern training too. They are asked last, so that a reason names
    # one only when nothing else refuses.
    last_tokens: tuple[str, ...] = ()
    # A group that names this token sets `__usage_ai-training` aside.
    overrides_usage: str | None = None
    is_one_crawler: bool = False
    # Retired and block-list tokens. They count only where a group names them, never through `*`.
    named_tokens: tuple[str, ...] = ()

    @property
    def audience(self) -> tuple[str, ...]:
        """Every token that a site may address to be heard."""
        usage = (USAGE_TOKEN,) if self.use == "training" else ()
        return (*self.tokens, *self.named_tokens, *usage, *self.last_tokens)


def questions_about(
    uses: str | Iterable[str] | None, agents: str | Iterable[str] | None, registry: Registry
) -> tuple[RefusalQuestion, ...]:
    """One for each use or agent, of which a text may list several, parted by commas."""
    use_names, agent_names = _names(uses), _names(agents)
    if bool(use_names) == bool(agent_names):
        raise InputError("give either a use or an agent")
    asked = [about_use(each, registry) for each in use_names]
    return tuple(dict.fromkeys(asked or [about_agent(each, registry) for each in agent_names]))


def _names(given: str | Iterable[str] | None) -> list[str]:
    texts = [given] if isinstance(given, str) else given or []
    names = (
        name for text in texts for name in (text.split(",") if _NAMES.fullmatch(text) else [text])
    )
    return [name.strip() for name in names if name.strip()]


def about_use(use: str, registry: Registry) -> RefusalQuestion:
    """The question about a use, which any vendor's control may refuse."""
    known = next((each for each in USES if each == use.lower()), None)
    if known is None:
        raise InputError(f"unknown use {use!r}; choose from {listed(USES, last='or')}")
    controls = _controls(known, registry)
    searching = _controls("search", registry) if known == "training" else ()
    tied = (each.token for each in registry.refusal_tokens(known))
    return RefusalQuestion(
        known,
        tuple(name for name in controls if name not in searching),
        tuple(name for name in controls if name in searching),
        named_tokens=tuple(name for name in tied if name not in controls),
    )


def about_agent(agent: str, registry: Registry) -> RefusalQuestion:
    name = fallbacks_for(registry).token_in(agent)
    if name == WILDCARD and agent.strip() != WILDCARD:
        raise InputError(f"{agent!r} holds no token; name a crawler, such as GPTBot")
    token = registry.token(name)
    if token is None:
        return RefusalQuestion(None, (name,), is_one_crawler=True)
    vendor = registry.vendor(token.vendor)
    stronger = vendor.usage_token.overridden_by if vendor and vendor.usage_token else None
    return RefusalQuestion(
        _use_of(token, registry), (token.token,), (), stronger, is_one_crawler=True
    )


def _controls(use: Use, registry: Registry) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for each in registry.vendors for name in each.controls(use)))


def _use_of(token: Token, registry: Registry) -> Use | None:
    """The token's stated purpose, unless it is the control of other uses only."""
    if token.token == USAGE_TOKEN:
        return "training"
    governed = [use for use in USES if token.token in _controls(use, registry)]
    tied = governed or registry.uses_of(token)
    return next((use for use in tied if use == token.purpose), tied[0] if tied else None)
