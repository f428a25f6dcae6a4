"""From Python 3.14 on, annotations are evaluated late and in the class's scope, where a member can hide a type."""

import ast
from pathlib import Path

ROOT = Path(__file__).parent.parent
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def members(body):
    """The names that a class body binds."""
    for statement in body:
        if isinstance(statement, FUNCTIONS):
            yield statement.name
        elif isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name):
            yield statement.target.id
        elif isinstance(statement, ast.Assign):
            yield from (target.id for target in statement.targets if isinstance(target, ast.Name))


def annotations(body):
    for statement in body:
        if isinstance(statement, ast.AnnAssign):
            yield statement.annotation
        elif isinstance(statement, FUNCTIONS):
            arguments = [node.annotation for node in ast.walk(statement.args) if isinstance(node, ast.arg)]
            yield from filter(None, [*arguments, statement.returns])


def hidden_types(source):
    for kind in ast.walk(ast.parse(source)):
        if isinstance(kind, ast.ClassDef):
            used = {node.id for each in annotations(kind.body) for node in ast.walk(each) if isinstance(node, ast.Name)}
            yield from (f"{kind.name}.{name}" for name in sorted(used.intersection(members(kind.body))))


def test_a_field_or_method_that_hides_a_type_is_found():
    source = "class A:\n  ids: list[int]\n  list: str = ''\n  def set(self, to: set[str]): ...\n  dict: int"
    assert list(hidden_types(source)) == ["A.list", "A.set"]


def test_no_class_hides_a_type_that_its_annotations_use():
    paths = [path for package in ("sessions", "inspector", "sample_runs") for path in (ROOT / package).rglob("*.py")]
    assert len(paths) > 100
    assert [f"{path}: {name}" for path in paths for name in hidden_types(path.read_text())] == []
