"""Imports go down the layers of docs/architecture.md, and never in a circle."""

import ast
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import symclass

PACKAGE = Path(symclass.__file__).parent
# Each may import those after it.
LAYERS = """
    cli api study reporting analysis storage selection validation model search classifiers _legacy
    formulas engine datasets tables registry deadline _files errors _compat
""".split()  # noqa: SIM905
# The first of each pair knows nothing of the others.
APART = {
    "model": {"search", "datasets"},
    "engine": {"datasets", "tables", "registry"},
    "datasets": {"registry"},
    "tables": {"registry"},
}
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
    if path != PACKAGE / "__init__.py"
}


def imported_names(path):
    """Every import counts, also one inside a function or for annotations only."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def internal_imports(path):
    names = [name.partition(".")[2] for name in imported_names(path) if name[:9] == "symclass."]
    modules = {name if name in MODULES else name.rpartition(".")[0] for name in names}
    return modules - {""}


IMPORTS = {module: internal_imports(path) for module, path in MODULES.items()}


def test_imports_go_down_the_layers():
    for module, imports in IMPORTS.items():
        layer = module.partition(".")[0]
        others = {name.partition(".")[0] for name in imports} - {layer}
        assert others <= set(LAYERS[LAYERS.index(layer) :]), module
        assert not others & APART.get(layer, set()), module


@pytest.mark.parametrize("name", ["FormulaClf-085952d", "XGBoost-085952d"])
def test_a_saved_model_is_used_without_the_search(name, tmp_path):
    folder = Path(__file__).parent / "model/samples" / name
    code = f"""
import sys, symclass, symclass.cli
symclass.load_model({str(folder)!r}).predict({str(folder / "rows.csv")!r})
assert symclass.cli.main(["predict", {str(folder)!r}, {str(folder / "rows.csv")!r}]) == 0
symclass.cli.main(["export", {str(folder)!r}, "--to", "sql"])
print(*sys.modules, file=open("modules", "w"))
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True)
    loaded = (tmp_path / "modules").read_text().split()
    unwanted = "symclass.search", "symclass.selection", "symclass.study", "optuna", "numba"
    assert "symclass.model.store" in loaded
    assert [module for module in loaded if module.startswith(unwanted)] == []


def test_a_public_class_name_means_one_thing():
    trees = (ast.parse(path.read_text(encoding="utf-8")) for path in MODULES.values())
    names = Counter(n.name for tree in trees for n in tree.body if isinstance(n, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and name[0] != "_"] == []


def test_no_modules_import_each_other_in_a_circle():
    assert set(TopologicalSorter(IMPORTS).static_order()) == set(MODULES)


def test_private_names_of_libraries_are_imported_in_one_place():
    for module, path in MODULES.items():
        for name in imported_names(path):
            private = "._" in name and not name.startswith("symclass.")
            assert module == "_compat" or not private, (module, name)
            assert not name.startswith(("unittest", "snakemake")), (module, name)
