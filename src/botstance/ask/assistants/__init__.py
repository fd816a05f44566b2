"""The assistants. Each has a module that sends a question with its vendor's SDK and reads replies.

The SDKs load only when a question is sent.
"""

import os
from typing import NamedTuple

from botstance.ask.assistants import chatgpt, claude, gemini, perplexity
from botstance.ask.assistants.common import AssistantApi


class AssistantConfig(NamedTuple):
    name: str
    title: str
    vendor: str
    key_variable: str
    model: str
    per_minute: float
    api: AssistantApi
    searches: bool = True

    @property
    def api_key(self) -> str:
        return os.environ.get(self.key_variable, "").strip()


# The rates are those of the lowest standard tier, and a guess for Google, which publishes none.
# Limits on tokens often bind sooner, and show as HTTP 429, at which a run waits.
ASSISTANTS = {
    each.name: each
    for each in (
        AssistantConfig(
            "chatgpt", "ChatGPT", "openai", "OPENAI_API_KEY", "gpt-6.2-sol", 500, chatgpt
        ),
        AssistantConfig(
            "claude", "Claude", "anthropic", "ANTHROPIC_API_KEY", "claude-sonnet-5-6", 1000, claude
        ),
        AssistantConfig(
            "perplexity",
            "Perplexity",
            "perplexity",
            "PERPLEXITY_API_KEY",
            "perplexity/sonar",
            60,
            perplexity,
        ),
        AssistantConfig(
            "gemini", "Gemini", "google", "GEMINI_API_KEY", "gemini-3.8-flash", 600, gemini, False
        ),
    )
}
