import ast
import re
import sys
from importlib.metadata import packages_distributions

from tests.conftest import ROOT

# A package may import only from itself and from those before it.
LAYERS = """migrations inputs preprocessing model runtime encoders classifier explanation archive
    evidence verdict messages detector batch ui cli""".split()


def list_imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def test_imports_go_one_way():
    for path in ROOT.glob("gramufen/**/*.py"):
        layer = path.relative_to(ROOT).parts[1].removesuffix(".py")
        for module in list_imports(path):
            package, imported_layer, *_ = [*module.split("."), ""]
            assert package not in ("train", "tests", "benchmarks"), path
            if package == "gramufen" and layer in LAYERS and imported_layer in LAYERS:
                assert LAYERS.index(imported_layer) <= LAYERS.index(layer), f"{path}: {module}"


def test_what_we_import_is_declared():
    def normalize_name(name):
        return name.lower().replace("_", "-")

    requirements = (ROOT / "requirements.txt").read_text(encoding="utf-8")
    declared = set(map(normalize_name, re.findall(r"^[\w-]+", requirements, re.MULTILINE)))
    distributions = packages_distributions()
    paths = [ROOT / "app.py", *ROOT.glob("gramufen/**/*.py"), *ROOT.glob("train/**/*.py")]
    packages = {module.partition(".")[0] for path in paths for module in list_imports(path)}
    others = packages - sys.stdlib_module_names - {"gramufen", "train", "ray"}  # An extra.
    undeclared = {
        package
        for package in others
        if not declared & set(map(normalize_name, distributions.get(package, [package])))
    }
    assert not undeclared
