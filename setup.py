"""Compiles the hot modules with mypyc where that is possible. The rest is in pyproject.toml."""

import ast
import json
import os
import re
import sys
import tempfile
from pathlib import Path

from setuptools import Extension, setup

PUBLIC_MODULE = Path("src/botstance/stance/binding.py")
HOT_MODULES = [
    str(PUBLIC_MODULE),
    *sorted(str(path) for path in Path("src/botstance/robots").glob("[!_]*.py")),
    "src/botstance/stance/parsed.py",
    "src/botstance/stance/access.py",
    "src/botstance/stance/refusals.py",
    "src/botstance/census/body_verdicts.py",
    "src/botstance/filtering/path_judge.py",
    "src/botstance/registry/user_agents.py",
    "src/botstance/guard/agent_and_paths.py",
    *sorted(str(path) for path in Path("src/botstance/logs/counts").glob("[!_]*.py")),
    # mypyc cannot compile the decoders' records, and format strings are read only once.
    *sorted(
        str(path)
        for path in Path("src/botstance/logs/formats").glob("[!_]*.py")
        if path.stem not in ("json_decoders", "format_strings")
    ),
    "src/botstance/logs/hit.py",
    "src/botstance/logs/robots_txt/window.py",
    "src/botstance/logs/suspects/activity.py",
    "src/botstance/logs/suspects/footprints.py",
]


def extensions(scratch: Path) -> list[Extension]:
    from mypyc.build import mypycify

    # A build sees few of the dependencies, so the project's strict settings would fail it.
    options = ["--config-file=", "--follow-imports=silent", "--ignore-missing-imports"]
    compiled = mypycify(
        [*options, f"--cache-dir={scratch}", *HOT_MODULES],
        group_name="botstance.engine",
        target_dir=str(scratch / "c"),
        debug_level="0",
    )
    for path in (scratch / "c").rglob("__native*.c"):
        path.write_text(with_docstrings(path.read_text("utf-8")), "utf-8")
    return compiled


def with_docstrings(code: str) -> str:
    """The C code with the public module's docstrings, which mypyc drops and `help()` needs."""
    for node in ast.walk(ast.parse(PUBLIC_MODULE.read_text("utf-8"))):
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and (doc := ast.get_docstring(node)):
            own = rf"\b\w*{PUBLIC_MODULE.stem}___(?:\w+_)?{node.name}"
            text = json.dumps(doc, ensure_ascii=False).replace("\\", "\\\\")
            # A docstring follows the signature of a class or function, or a property's setter.
            signature = rf'(?:{own},[^}}]*?|\.tp_doc = )PyDoc_STR\("{node.name}\(.*--\\n\\n"'
            code = re.sub(signature, rf"\g<0> {text}", code)
            code = re.sub(rf"(\(getter\){own},\s*NULL, )NULL", rf"\g<1>{text}", code)
    return code


def build(compiled: bool) -> None:
    # A new build folder each time, because setuptools packs whatever an earlier build left.
    with tempfile.TemporaryDirectory() as folder:
        setup(
            ext_modules=extensions(Path(folder)) if compiled else [],
            options={"build": {"build_base": os.path.join(folder, "build")}},
        )


wanted = os.environ.get("BOTSTANCE_COMPILE", "auto")
# Only wheels are compiled. An editable install never is, so nothing can shadow an edit.
if wanted == "no" or "bdist_wheel" not in sys.argv:
    build(compiled=False)
else:
    try:
        build(compiled=True)
    except SystemExit as failure:
        if wanted == "yes":
            raise
        print(f"botstance: not compiled ({failure}); building pure Python", file=sys.stderr)
        build(compiled=False)
