import ast
from pathlib import Path

import verbalize

LAYERS = [
    *(
        "cli",
        "serving",
        "tasks",
        "studies",
        "reports",
        "training",
        "decoding",
        "metrics",
        "models",
        "flax_models",
        "methods",
        "checks",
        "text",
    ),
    *("records", "hosts", "machine", "progress", "errors"),
]


def test_imports_point_down():
    package = Path(verbalize.__file__).parent
    for path in package.rglob("[!_]*.py"):
        layer = LAYERS.index(path.relative_to(package).parts[0].removesuffix(".py"))
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("verbalize."):
                assert LAYERS.index(node.module.split(".")[1]) >= layer, (path, node.module)


def test_every_public_name_resolves():
    assert [getattr(verbalize, name).__name__ for name in verbalize.__all__] == verbalize.__all__
