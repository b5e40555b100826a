"""Checks that the benchmarks, which CI does not run, still match the code that they call."""

import ast
import importlib
import inspect
import runpy
import sys
from pathlib import Path

import pytest

REPOSITORY_ROOT = Path(__file__).parents[2]
PATHS_BY_MODULE = {
    ".".join(path.relative_to(REPOSITORY_ROOT).with_suffix("").parts): path
    for path in sorted((REPOSITORY_ROOT / "benchmarks").rglob("*.py"))
}
ENTRY_POINTS = [name for name, path in PATHS_BY_MODULE.items() if "__main__" in path.read_text()]
PROJECT_PREFIXES = ("upstander", "tests.", "benchmarks.")


def resolve_name(node, namespace):
    """Return the object that a dotted name in `namespace` refers to, or None if it is not known."""
    if isinstance(node, ast.Name):
        return namespace.get(node.id)
    if isinstance(node, ast.Attribute):
        owner = resolve_name(node.value, namespace)
        if inspect.ismodule(owner) or inspect.isclass(owner):
            return getattr(owner, node.attr)
    return None


def find_invalid_calls(source, namespace):
    """Return an error for each call to a project function or class that its signature rejects.

    Methods of instances are not checked, because their types are not known without running.
    """
    nodes = list(ast.walk(ast.parse(source)))
    parameter_names = {node.arg for node in nodes if isinstance(node, ast.arg)}
    namespace = {name: value for name, value in namespace.items() if name not in parameter_names}
    errors = []
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        try:
            callee = resolve_name(call.func, namespace)
            if callable(callee) and str(callee.__module__).startswith(PROJECT_PREFIXES):
                bind_arguments(call, inspect.signature(callee))
        except (AttributeError, TypeError) as error:
            errors.append(f"line {call.lineno}: {ast.unparse(call.func)}: {error}")
    return errors


def bind_arguments(call, signature):
    positional = [node for node in call.args if not isinstance(node, ast.Starred)]
    keywords = {keyword.arg: None for keyword in call.keywords if keyword.arg}
    has_unpacking = len(positional) + len(keywords) < len(call.args) + len(call.keywords)
    (signature.bind_partial if has_unpacking else signature.bind)(*positional, **keywords)


@pytest.mark.parametrize("module_name", PATHS_BY_MODULE)
def test_imports_and_calls_are_valid(module_name):
    module = importlib.import_module(module_name)
    assert find_invalid_calls(PATHS_BY_MODULE[module_name].read_text(), vars(module)) == []


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
@pytest.mark.parametrize("module_name", ENTRY_POINTS)
def test_help_prints_usage(module_name, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [module_name, "--help"])
    with pytest.raises(SystemExit) as exit_info:
        runpy.run_module(module_name, run_name="__main__")
    assert exit_info.value.code == 0
    assert capsys.readouterr().out.startswith("usage:")


@pytest.mark.parametrize(
    ("source", "error_count"),
    [
        ("waiting.wait_until(bool, timeout_s=1)", 0),
        ("waiting.wait_until(*arguments)", 0),
        ("waiting.wait_until()", 1),
        ("waiting.wait_until(bool, 1, 2)", 1),
        ("waiting.wait_until(*arguments, unknown=1)", 1),
        ("waiting.unknown()", 1),
    ],
)
def test_invalid_calls_are_detected(source, error_count):
    namespace = {"waiting": importlib.import_module("tests.support.waiting")}
    assert len(find_invalid_calls(source, namespace)) == error_count
