"""Every place where the source makes a finding, read from its syntax tree."""

import ast
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bootstrap.core.findings import Severity
from tests.docs.pages import ROOT

MAKERS = ("Finding", *Severity)
DEFINITION = ROOT / "bootstrap/core/findings.py"
UNKNOWN = "…"
CHECKS = re.compile(r"bootstrap/(checks/(?!config)|plan/|run/rehearsal)")
"""Elsewhere a docstring tells callers about its function, and would not explain a finding."""


@dataclass(frozen=True)
class Site:
    id: str
    file: Path
    severities: frozenset[str]
    reason: str
    """The enclosing function's docstring, where that is about what it finds."""
    message: str
    fix: str


@cache
def sites():
    files = sorted(path for package in ("bootstrap", "tui") for path in (ROOT / package).rglob("*.py"))
    return [site for path in files if path != DEFINITION for site in sites_in(path.read_text(), path.relative_to(ROOT))]


def sites_in(source, file):
    tree = ast.parse(source)
    # The walk is breadth first, so the innermost function is the last to claim a call.
    scopes = {
        call: scope
        for scope in ast.walk(tree)
        if isinstance(scope, ast.Module | ast.FunctionDef | ast.AsyncFunctionDef)
        for call in ast.walk(scope)
        if _called(call) in MAKERS
    }
    for call, scope in sorted(scopes.items(), key=lambda pair: pair[0].lineno):
        if not (call.args and isinstance(call.args[0], ast.Constant)):
            raise ValueError(
                f"{file}:{call.lineno}: a finding's id must be a string literal, or its page would lack it"
            )
        texts = (re.sub(f"{UNKNOWN}[{UNKNOWN} ]*{UNKNOWN}", UNKNOWN, _text(each, scope)) for each in call.args)
        message, fix, *_ = *list(texts)[2 if _called(call) == "Finding" else 1 :], UNKNOWN
        reason = _reason(scope) if CHECKS.match(file.as_posix()) or message == fix == UNKNOWN else ""
        yield Site(call.args[0].value, file, _severities(call, scope), reason, message, fix)


def _called(node):
    if isinstance(node, ast.Call):
        return getattr(node.func, "id", None) or getattr(node.func, "attr", None)
    return None


def _severities(call, scope):
    if _called(call) == "Finding":
        given = call.args[1]
        fixed = isinstance(given, ast.Attribute) and ast.unparse(given.value) == "Severity"
        return frozenset([given.attr.lower()] if fixed else ["blocker", "warning"])
    lowered = (
        _value(argument, scope)
        for each in ast.walk(scope)
        if _called(each) == "warning_if" or (_called(each) == "replace" and "Severity.WARNING" in ast.unparse(each))
        for argument in each.args
    )
    return frozenset([_called(call), *["warning"] * (call in lowered)])


def _reason(scope):
    """Only a function that gives nothing but findings is described by them."""
    gives = ast.unparse(scope.returns) if getattr(scope, "returns", None) else ""
    if not re.fullmatch(r"(\w+\[Finding]|Finding)( \| None)?", gives):
        return ""
    return (ast.get_docstring(scope) or "").partition("\n\n")[0]


def _value(node, scope):
    """What a name was last given above this line; any other node stands for itself."""
    given = {}
    for each in ast.walk(scope):
        if isinstance(node, ast.Name) and isinstance(each, ast.Assign) and each.end_lineno < node.lineno:
            target, value = each.targets[0], each.value
            unpacked = isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple)
            for name, part in zip(target.elts, value.elts, strict=False) if unpacked else [(target, value)]:
                if getattr(name, "id", None) == node.id:
                    given[each.lineno] = part
    return given[max(given)] if given else node


def _text(node, scope):
    """The fixed words of a string, with a mark where a value goes."""
    match _value(node, scope):
        case ast.Constant(value=str(text)):
            return text
        case ast.JoinedStr(values=parts):
            return "".join(part.value if isinstance(part, ast.Constant) else UNKNOWN for part in parts)
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return _text(left, scope) + _text(right, scope)
        case ast.IfExp(body=first) | ast.Call(func=ast.Name(), args=[ast.Constant() | ast.JoinedStr() as first, *_]):
            return _text(first, scope)
    return UNKNOWN
