"""What the API takes and gives, by which requests are checked, and its OpenAPI description."""

import re
from collections.abc import Awaitable, Callable
from datetime import date
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct
from starlette.requests import Request
from starlette.responses import Response

import botstance
from botstance.edit.apply import Kept, LastStep
from botstance.errors import InputError
from botstance.jobs.check import Report
from botstance.jobs.confirm import Confirmation
from botstance.lint.runner import HeldBack
from botstance.policy.gate import Breach
from botstance.registry import Token
from botstance.render.json_lines import SCHEMA_VERSION
from botstance.robots.readings import READINGS
from botstance.stance.changes import Change
from botstance.stance.declared import Preference
from botstance.stance.explain import Explanation
from botstance.stance.outcome import Outcome
from botstance.web.limits import AUDIT_PAGES, MOST_AUDIT_PAGES

Text = Annotated[str, Meta(description="The text of a robots.txt file.")]
Target = Annotated[str, Meta(max_length=2083, description="A host, or an http or https URL.")]
Reading = Annotated[str, Meta(max_length=100, extra_json_schema={"enum": list(READINGS)})]
Unblock = Annotated[
    tuple[Annotated[str, Meta(max_length=200)], ...] | Annotated[str, Meta(max_length=20_000)],
    Meta(description="The tokens whose blocks by name may be lifted, or all."),
]
PolicyTable = Annotated[
    dict[str, Any],
    Meta(description="The structure of a policy file.", examples=[{"training": "refuse"}]),
]


class RequestBody(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The fields of a POST. An unknown one is an error."""


class CheckRequest(RequestBody, frozen=True):
    """A file to check: one of `robots`, `file` and `target`."""

    robots: Text | None = None
    file: Annotated[bytes, Meta(description="A file's bytes, in base64.")] | None = None
    target: Target | None = None
    reading: Reading = "standard"
    as_of: date | None = None
    policy: PolicyTable | None = None
    with_text: bool = False


class TestRequest(RequestBody, frozen=True):
    robots: Text
    url: Annotated[str, Meta(max_length=16_384, description="A URL or a path.")]
    agent: Annotated[str, Meta(max_length=2048, description="A token, a User-Agent, or *.")]
    reading: Reading = "standard"


class ApplyRequest(RequestBody, frozen=True):
    robots: Text
    policy: PolicyTable
    unblock: Unblock = ()
    platform: Annotated[str, Meta(max_length=100, description="Where the site runs.")] | None = None
    as_of: date | None = None


class ConfirmRequest(RequestBody, frozen=True):
    """A site, the file that it should serve, and the one that it served before the edit."""

    target: Target
    robots: Text
    earlier: Text | None = None


class ConfirmAnswer(Confirmation, frozen=True, kw_only=True):
    verdict: str
    differences: list[str]


class FixRequest(RequestBody, frozen=True):
    """A file to repair. Without `rule`, every rule's repairs are made."""

    robots: Text
    rule: Annotated[str, Meta(max_length=200)] | None = None
    unsafe: bool = False
    as_of: date | None = None


class RepairRequest(RequestBody, frozen=True):
    """A file, and one of its findings by its rule, message and first line."""

    robots: Text
    rule: Annotated[str, Meta(max_length=200)]
    message: Annotated[str, Meta(max_length=2000)]
    line: int | None = None


class AuditRequest(RequestBody, frozen=True):
    target: Target
    policy: PolicyTable | None = None
    pages: Annotated[int, Meta(ge=1, le=MOST_AUDIT_PAGES)] = AUDIT_PAGES


class PolicyRequest(RequestBody, frozen=True):
    file: Annotated[bytes, Meta(description="A policy file's bytes, in base64.")]


class PolicyAnswer(Struct, frozen=True):
    policy: PolicyTable


class LineSyntax(Struct, frozen=True, array_like=True, gc=False):
    """A line's kind, and where its value and its comment start, in UTF-16 units."""

    kind: Literal["user-agent", "allow", "disallow", "other", ""]
    value: int
    comment: int | None


class View(Struct, frozen=True):
    """What the tester shows beside the report."""

    # What was got and what to do next, unless it is simply a file with rules.
    about: str
    answer: list[tuple[str, str]]
    syntax: list[LineSyntax]
    # The answer in one sentence, the next step, and which kind of step that is.
    headline: str = ""
    step: str = ""
    action: str = ""
    # For a file that crawlers cannot read: its encoding. `text` is then what its author sees.
    misread: str = ""


class CheckAnswer(Report, frozen=True, kw_only=True):
    """The report of `check`. `text`, `summary` and `view` come only with `with_text`."""

    text: str = ""
    summary: tuple[str, ...] = ()
    view: View | None = None


class TestAnswer(Explanation, frozen=True, kw_only=True):
    outcome: Outcome
    # For a name that neither the directory nor the file has: the crawlers that it may mean.
    meant: list[str] | None = None


class UnknownAnswer(Struct, frozen=True, kw_only=True):
    """The answer of `test` for a text that is not the site's file, such as a challenge page."""

    url: str
    token: str
    allowed: None = None
    line: None = None
    bound_by: None = None
    reason: str
    outcome: Outcome


class ApplyAnswer(Struct, frozen=True):
    text: str
    changed: bool
    diff: str
    changes: list[Change]
    caveats: list[str]
    policy_file: str
    kept: list[Kept]
    breaches: list[Breach]
    mended: list[Preference]
    conclusion: str
    # The text of the box that lifts each block, by the token to send in `unblock`.
    choices: dict[str, str]
    # A sentence if the edited file keeps the site out of a major search engine.
    search_warning: str
    step: LastStep | None
    step_title: str


class FixAnswer(Struct, frozen=True):
    text: str
    applied: list[str]
    held_back: list[HeldBack]


class RepairAnswer(Struct, frozen=True):
    text: str
    diff: str
    # Whose verdicts the repair changes, or may. Empty if it is proven to change none.
    caution: str


class Bots(Struct, frozen=True):
    registry_version: str
    bots: list[Token]


class Error(Struct, frozen=True):
    error: str


def check_depth(value: object, levels: int = 8) -> None:
    """Refuse a policy, the one field of no fixed shape, that is too deeply nested to pickle."""
    if isinstance(value, dict | list):
        if not levels:
            raise InputError("policy: it is nested more deeply than any policy file")
        for item in value.values() if isinstance(value, dict) else value:
            if isinstance(item, dict | list):
                check_depth(item, levels - 1)


Schema = dict[str, Any]

_REFUSALS = (
    "400 not JSON; 403 a foreign Host or Origin, or a private target; 404 not found; "
    "408 a slow body; 409 an unfinished audit; 413 a large body; "
    "422 bad input, an unproven edit or too much work; 429 too many requests."
)


class Operation(NamedTuple):
    path: str
    handler: Callable[[Request], Awaitable[Response]]
    answer: type | None
    """None for a page."""
    body: type | None = None
    status: int = 200
    otherwise: type | None = None
    """A second shape of answer."""

    @property
    def answers(self) -> list[type]:
        return [each for each in (self.answer, self.otherwise) if each]

    @property
    def method(self) -> str:
        return "POST" if self.body else "GET"


def description(operations: list[Operation]) -> bytes:
    kinds = [Error, *(kind for each in operations for kind in (each.body, *each.answers) if kind)]
    references, components = msgspec.json.schema_components(
        kinds, ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(kinds, references, strict=True))
    for answer in (answer for each in operations for answer in each.answers):
        component = components[schemas[answer]["$ref"].rpartition("/")[2]]
        component["properties"]["schema_version"] = {"const": SCHEMA_VERSION}
    document = {
        "openapi": "3.1.0",
        "info": {
            "title": "botstance",
            "summary": "What a site really says to AI crawlers.",
            "version": botstance.__version__,
        },
        "paths": {
            each.path: {each.method.lower(): _described(each, schemas)} for each in operations
        },
        "components": {"schemas": components},
    }
    return msgspec.json.encode(document)


def _described(operation: Operation, schemas: dict[type, Schema]) -> Schema:
    if shapes := [schemas[each] for each in operation.answers]:
        content = _json({"anyOf": shapes} if operation.otherwise else shapes[0])
    else:
        content = {"text/html": {"schema": {"type": "string"}}}
    described: Schema = {
        "operationId": operation.handler.__name__,
        "summary": operation.handler.__doc__,
        "parameters": [
            {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
            for name in re.findall(r"{(\w+)}", operation.path)
        ],
        "responses": {
            str(operation.status): {"description": "The answer.", "content": content},
            "4XX": {"description": _REFUSALS, "content": _json(schemas[Error])},
        },
    }
    if operation.body:
        described["requestBody"] = {"required": True, "content": _json(schemas[operation.body])}
    return described


def _json(schema: Schema) -> Schema:
    return {"application/json": {"schema": schema}}
