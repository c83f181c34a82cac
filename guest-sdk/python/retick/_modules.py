"""Where modules come from.

The interpreter has files only while it is built, so that is when the libraries that a script needs are imported. The
script's own modules are loaded later, from text that the host passes in.
"""

import ast
import contextlib
import importlib
import importlib.machinery
import sys
from collections.abc import Iterator
from types import CodeType, ModuleType
from typing import Any

from ._host import call

# Libraries that the build could not import.
_unavailable: set[str] = set()
# The script's files, by the names of their modules: each one's path and text.
_sources: dict[str, tuple[str, str]] = {}
_compiled: dict[str, CodeType] = {}
# Whether the build itself has run the script.
_has_run = False


class NeedsBuild(BaseException):
    """The interpreter must be built again: with some more modules, or else with the script, which wants files.

    It is no `Exception`, so that a script's `except ImportError` does not hide it.
    """

    # Whether a script is being loaded, so that building again would help.
    is_possible = False

    def __init__(self, modules: list[str]) -> None:
        self.modules = modules


def import_planned() -> None:
    """Imports what `retick build` has listed."""
    global _has_run
    plan = importlib.import_module("retick_plan")
    for name in plan.MODULES:
        try:
            importlib.import_module(name)
        except Exception:
            _unavailable.add(name)
    if plan.RUNS_SCRIPT:
        importlib.import_module("main")
        _has_run = True
    sys.meta_path.insert(0, _Finder())


def _module_name(path: str) -> str:
    return path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _is_package(name: str) -> bool:
    return any(other.startswith(f"{name}.") for other in _sources)


def _is_own(name: str) -> bool:
    top = name.partition(".")[0]
    return top in _sources or _is_package(top)


def _libraries(tree: ast.AST) -> Iterator[str]:
    """Every module that some code may import by its full name."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module
            # What a package does not have yet may be one of its modules.
            package = sys.modules.get(node.module)
            if package is None or hasattr(package, "__path__"):
                names = [alias.name for alias in node.names if alias.name != "*" and not hasattr(package, alias.name)]
                yield from (f"{node.module}.{name}" for name in names)


@contextlib.contextmanager
def loading(files: dict[str, str]) -> Iterator[None]:
    """Makes a script's files importable. Within it, a want of a library or a file raises `NeedsBuild`."""
    _sources.update({_module_name(path): (path, text) for path, text in files.items()})
    # A script's own module takes the place of a library of the same name.
    for name in [name for name in sys.modules if not _has_run and _is_own(name) and not name.startswith("retick")]:
        del sys.modules[name]

    wanted: set[str] = set()
    for name, (path, text) in _sources.items():
        # A mistake counts only in a file that is imported, and is then raised again.
        with contextlib.suppress(SyntaxError, ValueError):
            tree = ast.parse(text, path)
            wanted.update(_libraries(tree))
            _compiled[name] = compile(tree, path, "exec", dont_inherit=True)
    if missing := sorted(name for name in wanted - _unavailable - sys.modules.keys() if not _is_own(name)):
        raise NeedsBuild(missing)

    NeedsBuild.is_possible = True
    try:
        yield
    finally:
        NeedsBuild.is_possible = False


def run(path: str) -> ModuleType:
    return importlib.import_module(_module_name(path))


class _Finder:
    """Finds and loads the script's modules, and keeps Python from looking for any other on disk."""

    def find_spec(self, name: str, *_: object) -> Any:
        if not call.started:
            return None
        if name in _sources or _is_package(name):
            path = _sources[name][0] if name in _sources else None
            is_package = _is_package(name) or path is None or path.endswith("/__init__.py")
            spec = importlib.machinery.ModuleSpec(name, self, origin=path, is_package=is_package)  # type: ignore[arg-type]
            spec.has_location = path is not None
            return spec
        if name in _unavailable or _is_own(name) or any(other.startswith(f"{name}.") for other in _unavailable):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        if NeedsBuild.is_possible:
            raise NeedsBuild([name])
        raise ImportError(f"a script has no files to load `{name}` from: import it at the top of src/main.py")

    def create_module(self, spec: Any) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in _sources:
            path, text = _sources[module.__name__]
            code = _compiled.pop(module.__name__, None)
            exec(code or compile(text, path, "exec", dont_inherit=True), vars(module))
