"""Why a request failed, and vendors' words made safe to keep."""

import json
import re
from contextlib import suppress

from botstance._util.wording import shortened
from botstance.ask.answers import Cause, Failure
from botstance.ask.assistants import ASSISTANTS, Assistant
from botstance.ask.assistants.common import RETRIES
from botstance.ask.plan import key_of

# A shorter one is a placeholder for a local gateway, and may be a word of the answer.
_SHORTEST_KEY = 8
_HIDDEN = "[key]"
# Vendors quote a wrong key with its middle masked.
_MASKED_KEY = re.compile(r"(?<![\w*-])[\w-]*+\*{3,}[\w*-]*")
# Google answers a wrong or expired key with HTTP 400.
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)")
# Perplexity, OpenAI and Google answer some wrong models with HTTP 400.
_BAD_MODEL = re.compile(
    r'invalid[_ ]model|model_not_found|(unknown|unexpected) model|"param":\s*"model"',
    re.IGNORECASE,
)


def is_wrong_model(status: int, body: str) -> bool:
    return status == 404 or (status == 400 and _BAD_MODEL.search(body) is not None)


def without_keys(text: str) -> str:
    for key in sorted(map(key_of, ASSISTANTS.values()), key=len, reverse=True):
        if len(key) >= _SHORTEST_KEY:
            text = text.replace(key, _HIDDEN)
    return text


def storable(body: str) -> bytes:
    """The body as one line of valid JSON. What is no JSON is kept as a string."""
    try:
        value = json.loads(body, parse_constant=lambda _: None)
        line = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    except (ValueError, RecursionError):
        line = json.dumps(body, ensure_ascii=False)
    return without_keys(line).encode(errors="replace")


def http_failure(assistant: Assistant, status: int, body: str) -> Failure:
    cause: Cause = "bad_request"
    lead = f"HTTP {status}"
    if status == 402 or (status < 500 and assistant.api.QUOTA.search(body)):
        cause = "quota"
    elif status in (401, 403) or _BAD_KEY.search(body):
        cause, lead = "key_rejected", f"{lead} for {assistant.key_variable}"
    elif status == 429:
        cause = "rate_limit"
    elif status in (408, 409) or status >= 500:
        cause = "server"
    elif is_wrong_model(status, body):
        lead += f" for the model {assistant.model}" + " or the base URL" * (status == 404)
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        body = str(json.loads(body)["error"]["message"])
    return _failure(cause, lead, body)


def failure_of(assistant: Assistant, error: Exception) -> Failure:
    """The failure behind an exception of any of the SDKs, or of the HTTP clients under them."""
    if (response := getattr(error, "response", None)) is not None:
        return http_failure(assistant, response.status_code, response.text)
    cause = error.__cause__ or error
    if "Timeout" in type(error).__name__:
        return Failure("timeout", f"after {RETRIES} retries")
    return _failure("connection", type(cause).__name__, str(cause))


def _failure(cause: Cause, lead: str, detail: str) -> Failure:
    detail = _MASKED_KEY.sub(_HIDDEN, without_keys(detail))
    detail = shortened(" ".join(detail.split()), 300).encode(errors="replace").decode()
    return Failure(cause, f"{lead}: {detail}" if detail else lead)
