import ast
from pathlib import Path

import terrasift


def test_stub_imports_each_public_name_from_its_module():
    stub = ast.parse(Path(terrasift.__file__).with_suffix(".pyi").read_text())
    stub_modules = {
        alias.asname: f"terrasift.{node.module}"
        for node in stub.body
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    assert stub_modules == {name: getattr(terrasift, name).__module__ for name in terrasift.__all__}
