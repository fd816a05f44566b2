"""Writes docs/schemas/ from the records that the commands print: `python docs/json_schemas.py`."""

import json
from pathlib import Path
from typing import get_type_hints

import msgspec

import botstance
from botstance.ask.run_plan import DryRun
from botstance.registry import Token
from botstance.render.json_lines import SCHEMA_VERSION

FOLDER = Path(__file__).with_name("schemas")
FUNCTIONS = {
    "ask": botstance.report_answers,
    "audit": botstance.run_audit,
    "check": botstance.check,
    "confirm": botstance.confirm,
    "diff": botstance.diff,
    "lint": botstance.run_lint,
    "logs": botstance.read_logs,
}


def schemas():
    """The text of each file, by its name."""
    records = {name: get_type_hints(function)["return"] for name, function in FUNCTIONS.items()}
    texts = {}
    records |= {"ask-dry-run": DryRun, "bots": Token, "diff-audits": botstance.AuditChanges}
    for name, record in records.items():
        schema = {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "title": f"botstance {name.partition('-')[0]} --format json",
            **msgspec.json.schema(record),
        }
        top = schema["$defs"][record.__name__]
        top["properties"] = {"schema_version": {"const": SCHEMA_VERSION}, **top["properties"]}
        for definition in schema["$defs"].values():
            # Fields may be added within a version.
            definition.pop("additionalProperties", None)
        texts[f"{name}.json"] = json.dumps(schema, indent=1) + "\n"
    return texts


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, text in schemas().items():
        (FOLDER / name).write_text(text, "utf-8")
