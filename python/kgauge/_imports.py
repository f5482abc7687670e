"""Imports the user's files."""

import importlib.util
import itertools
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from kgauge._errors import LIBRARIES, BuildError, described, shown
from kgauge._sides import keep_to_tree_of

INTERPRETED_NOTE = "its Triton kernels run in the interpreter, whose time says nothing of a GPU's"

numbers = itertools.count()


def import_file(path: Path, name: str, given: ModuleType | None = None) -> ModuleType:
    """It starts with the names that the `given` module has."""
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    vars(module).update({key: value for key, value in vars(given or module).items() if not key.startswith("__")})
    sys.path.insert(0, str(path.parent.parent if path.name == "__init__.py" else path.parent))
    keep_to_tree_of(path)
    spec.loader.exec_module(module)
    return module


def import_source(path: Path, root: Path | None = None, given: ModuleType | None = None) -> ModuleType:
    """A kernel or a reference, under a name that no other has. It may import from `root` as from its package."""
    name = f"kgauge_source_{next(numbers)}"
    try:
        if root is None:
            return import_file(path.absolute(), name, given)
        sys.path.insert(0, str(root))
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = [str(root)]
        return importlib.import_module(".".join([name, *path.relative_to(root).with_suffix("").parts]))
    except (Exception, SystemExit) as error:
        text = described(error)
        raise BuildError(text if shown(str(path.absolute())) in text else f"{shown(str(path))}: {text}") from error


def attribute_of(module: ModuleType, name: str, advice: str) -> object:
    found: object = module
    for part in name.split("."):
        if not hasattr(found, part):
            raise BuildError(f"{shown(getattr(module, '__file__', 'it'))} defines no {name}; {advice}")
        found = getattr(found, part)
    return found


def is_tritons(value: object) -> bool:
    return str(type(value).__module__).startswith("triton.")


def interprets_triton(modules: Sequence[ModuleType]) -> bool:
    def is_interpreted(value: object) -> bool:
        return is_tritons(value) and (
            type(value).__name__ == "InterpretedFunction" or is_interpreted(getattr(value, "fn", None))
        )

    own = [vars(module) for module in modules if not str(vars(module).get("__file__")).startswith(LIBRARIES)]
    return any(is_interpreted(value) for names in own for value in names.values())


def users_modules() -> set[str]:
    """Those imported by name that are neither Python's own nor installed."""
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in [*sys.modules.items()]}
    return {
        name
        for name, file in files.items()
        if isinstance(file, str) and os.path.isabs(file) and not file.startswith(LIBRARIES)
        if not name.startswith(("kgauge_source_", "__"))
    }
