"""Finding and reading configs. The user's own may name any class; one out of a run or checkpoint can run no code."""

import re
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import yaml

from lightning_gsir.errors import UserError, did_you_mean
from lightning_gsir.files import read_text, read_yaml
from lightning_gsir.plugins import look_in, named_plugins
from lightning_gsir.registry import CALLBACKS, DATA_MODULES, MODULES
from lightning_gsir.runs.folder import Run

Config = dict[str, Any]
REGISTRY_OF_SECTION = {"model": MODULES, "data": DATA_MODULES}

_LIGHTNINGS_OWN = re.compile(
    r"(lightning\.pytorch\.(accelerators|callbacks|cli|loggers|plugins|profilers|strategies)(\.[a-z_]+)*\."
    r"|torch\.optim(\.[a-z_]+)?\.|)[A-Z]\w*"
)


def packaged(kind: str) -> dict[str, Path]:
    """The packaged `configs` or `recipes` by name. A wheel has them inside the package, a checkout beside it."""
    package = Path(__file__).parent.parent
    folder = package / kind if (package / kind).is_dir() else package.parent / kind
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def find(name: str | Path, kind: str = "configs") -> Path:
    """A file; or else the packaged one that is called `gsir`, `gsir.yaml` or `configs/gsir.yaml`."""
    if (path := Path(name).expanduser()).is_file():
        return path
    known = packaged(kind)
    if path.parent in (Path(), Path(kind)) and path.stem.lower() in known:
        return known[path.stem.lower()]
    raise UserError(f"{name}: no such file, and none of the packaged {kind}. {did_you_mean(path.stem, known)}")


def read_config(name: str | Path) -> Config:
    path = find(name)
    if _is_of_a_run(path):
        return stored_config(read_yaml(path), path)
    config = read_yaml(path)
    return _in_long_form(config, path, named=str(config))


def is_packaged(path: Path, kind: str = "configs") -> bool:
    """Or the same file in a clone, beside an installed package."""
    return path.stem in packaged(kind) and read_text(path) == read_text(packaged(kind)[path.stem])


def given_data_options(configs: Sequence[str | Path], options: Iterable[str]) -> set[str]:
    """Those that must take effect: all that were typed, and the encoder and rate of the user's own configs.

    A config's other options may be meant for other data too, as `holdout` is.
    """
    own = [read_config(path) for path in map(find, configs) if not (is_packaged(path) or _is_of_a_run(path))]
    written = {name for config in own for name in config.get("data", {}).get("init_args", {})}
    typed = (re.match(r"--data\.(?:init_args\.)?(\w+)", option) for option in options)
    return {found[1] for found in typed if found} | (written & {"encoder", "fps"})


def _is_of_a_run(path: Path) -> bool:
    return path.name == "config.yaml" and (Run(path.parent).finished or Run(path.parent).best.parent.is_dir())


def stored_config(config: Config, source: Path, named: str = "") -> Config:
    """One that may be a stranger's. It may name only Lightning's classes, plugins', and those in the text `named`."""
    config = _in_long_form(config, source, named)
    for section, values in config.items():
        if section in REGISTRY_OF_SECTION:
            _check_classes(values["init_args"], source, named, strings_are_classes=False)
        elif section != "init_from":
            _check_classes(values, source, named, strings_are_classes=True)
    return config


def look_for_modules(text: str) -> None:
    """If the user's text names a class in the working folder, let imports find it, as they do under `python`."""
    if any(Path(f"{name}.py").is_file() or Path(name).is_dir() for name in re.findall(r"(\w+)(?:\.\w+)*\.[A-Z]", text)):
        look_in(Path.cwd())


def with_import_paths(value: Any) -> Any:
    """The config as LightningCLI takes it. The classes of the model and the data are named to it apart."""
    if isinstance(value, list):
        return [with_import_paths(item) for item in value]
    if not isinstance(value, dict):
        return value
    paths = {"class_path": CALLBACKS.import_paths().get(name, name)} if (name := value.get("class_path")) else {}
    sections = {
        key: {"init_args": value[key].get("init_args", {})}
        for key in REGISTRY_OF_SECTION
        if isinstance(value.get(key), dict)
    }
    return {key: with_import_paths(item) for key, item in value.items()} | paths | sections


def _in_long_form(config: Config, source: Path, named: str) -> Config:
    look_for_modules(named)
    config = _lower_case(config)
    for section, values in config.items():
        if section in REGISTRY_OF_SECTION:
            config[section] = _section(values, section, source, named)
        elif section.startswith(tuple(REGISTRY_OF_SECTION)) and "." in section:
            raise UserError(f"{source}: write '{section}' as nested lines.")
        elif section == "config":
            raise UserError(f"{source}: a config cannot include another. Pass --config once for each.")
        elif section == "trainer" and isinstance(values, dict):
            config[section] = _lower_case(values)
    return config


def _lower_case(values: Config) -> Config:
    return {str(name).lower(): value for name, value in values.items()}


def _section(values: Any, section: str, source: Path, named: str) -> Config:
    values = _lower_case(values) if isinstance(values, dict) else {"class_path": values} if values else {}
    name, init_args = values.pop("class_path", None), values.pop("init_args", None) or {}
    if not isinstance(init_args, dict):
        raise UserError(f"{source}: {section}.init_args must hold lines of the form `name: value`.")
    long_form: Config = {"init_args": _lower_case(init_args) | values}
    if section == "data" and long_form["init_args"].get("path", "absent") in (None, ""):
        raise UserError(f"{source}: data.path is empty. Name a file or folder, or leave the line out.")
    if name is not None:
        try:
            long_form["class_path"] = class_name(str(name), section, _is_named(str(name), named))
        except UserError as error:
            raise UserError(f"{source}: {error}") from None
    return long_form


def class_name(name: str, section: str, may_import: bool) -> str:
    """What the registry calls a model or data module, given by its name in any letter case or by its import path."""
    registry = REGISTRY_OF_SECTION[section]
    spellings = {key: known for known, path in registry.import_paths().items() for key in (known.lower(), path.lower())}
    if name.lower() in spellings:
        return spellings[name.lower()]
    if not (may_import and "." in name):
        return registry.name_of(registry[name])
    try:
        return registry.name_of(resolve_name(name))
    except Exception as error:  # the user's module may fail in any way
        raise UserError(f"The class {name} could not be imported: {type(error).__name__}: {error}") from None


def _check_classes(value: Any, source: Path, named: str, strings_are_classes: bool, depth: int = 0) -> None:
    """jsonargparse imports a `class_path` anywhere, also from YAML inside a string or in a file that a string names;
    and it imports a bare dotted name wherever a class or function is expected."""
    if depth > 12:
        raise UserError(f"{source}: nested too deeply to be a config.")
    if isinstance(value, dict):
        for key, item in value.items():
            if str(key).endswith("class_path") and not _permitted(str(item), named):
                raise _refusal(item, source)
            _check_classes(item, source, named, strings_are_classes, depth + 1)
    elif isinstance(value, list):
        for item in value:
            _check_classes(item, source, named, strings_are_classes, depth + 1)
    elif isinstance(value, str):
        if (
            strings_are_classes
            and not _permitted(value, named)
            and (_importable(value.strip()) or Path(value[:255]).is_file())
        ):
            raise _refusal(value, source)
        try:
            inner = yaml.safe_load(value)
        except yaml.YAMLError:
            return
        if inner != value:
            _check_classes(inner, source, named, strings_are_classes, depth + 1)


def _permitted(name: str, named: str) -> bool:
    registered = any(name in names for names in CALLBACKS.import_paths().items())
    asked_for = name.rpartition(".")[0] in named_plugins or _is_named(name, named)
    return bool(_LIGHTNINGS_OWN.fullmatch(name)) or registered or asked_for


def _is_named(name: str, text: str) -> bool:
    return name in re.findall(r"\w+(?:\.\w+)+", text)


def _importable(name: str) -> bool:
    return bool(re.fullmatch(r"[^\W\d]\w*(\.\w+)+", name)) and find_spec(name.split(".")[0]) is not None


def _refusal(name: object, source: Path) -> UserError:
    return UserError(
        f"{source}: '{name}' is neither registered nor one of Lightning's own classes. "
        "If you trust it, name its file or module with --plugin."
    )
