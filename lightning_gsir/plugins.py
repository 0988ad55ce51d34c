"""Importing other people's code: the files and modules that the user names, and installed packages' entry points."""

import sys
from functools import cache
from importlib import import_module, metadata
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path

from lightning_gsir.console import note
from lightning_gsir.errors import UserError

ENTRY_POINT_GROUP = "lightning_gsir.plugins"
named_plugins: dict[str, str] = {}  # by module name, what `load_plugin` was given; worker processes load them too


def load_plugin(name: str | Path) -> None:
    """Import a Python file, or a module by its dotted name."""
    path = Path(name).resolve()
    try:
        if path.suffix == ".py":
            named_plugins[_import_file(path)] = str(path)
        else:
            look_in(Path.cwd())
            named_plugins[import_module(str(name)).__name__] = str(name)
    except Exception as error:  # a plugin may fail in any way
        raise UserError(f"The plugin {name} could not be imported: {type(error).__name__}: {error}") from None


def look_in(folder: Path) -> None:
    """Let imports find the modules in this folder, after all that are installed."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _import_file(path: Path) -> str:
    """Under its own name if that is free, so that `--plugin mine.py` opens a run of `--model mine.MyModel`."""
    look_in(path.parent)
    name = path.stem.replace("-", "_").replace(".", "_")
    if (namesake := find_spec(name)) and namesake.origin != str(path):
        name = f"lightning_gsir_plugin_{name}"
    spec = spec_from_file_location(name, path)
    assert spec and spec.loader
    spec.loader.exec_module(sys.modules.setdefault(name, module_from_spec(spec)))
    return name


@cache
def _pending() -> list[metadata.EntryPoint]:
    return list(metadata.entry_points(group=ENTRY_POINT_GROUP))


def load_installed_plugins() -> None:
    """Import each once. The user did not ask for them here, so a broken one stops nothing."""
    while _pending():
        entry = _pending().pop(0)
        try:
            entry.load()
        except Exception as error:
            note(f"The plugin '{entry.name}' ({entry.value}) is broken and was left out: {error!r}")
