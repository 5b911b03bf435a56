"""Reads recipes from gin files, without touching gin's global configuration."""

import os
import tokenize
from collections.abc import Iterable, Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

from gin import config_parser

from verbalize.errors import SettingError, choose
from verbalize.records.files import opening, read_text
from verbalize.training.recipe import Recipe, macro_of

_PACKAGE = Path(__file__).parents[1]
_SHIPPED = _PACKAGE / "gin"
_MAX_INCLUDE_DEPTH = 16
_FOR_T5X = "T5X_DATA"  # Here DATA is an argument.


class _Macro(NamedTuple):
    name: str


class _Delegate(config_parser.ParserDelegate):  # type: ignore[misc]
    def macro(self, macro_name: str) -> _Macro:
        return _Macro(macro_name)

    def configurable_reference(self, scoped_configurable_name: str, evaluate: bool) -> None:
        raise SettingError(f"A recipe holds plain values, not @{scoped_configurable_name}.")


def read_recipe(
    *files: str | os.PathLike[str], bindings: Iterable[str] = (), **settings: Any
) -> Recipe:
    """Applies gin files, then `NAME=VALUE` bindings, then `settings`, to the default recipe.

    >>> recipe = read_recipe("order_paper.gin", bindings=["ORDER=shuffled"])
    >>> recipe.batch_size, recipe.dev_order
    (512, 'shuffled')
    """
    macros: dict[str, Any] = {}
    for file in files:
        macros.update(_macros_in(_find(Path(file), Path()), depth=0))
    macros.update(map(_binding, bindings))
    macros.update({macro_of(name): value for name, value in settings.items()})
    names = {macro_of(field.name): field.name for field in fields(Recipe)}
    own = (macro for macro in macros if macro != _FOR_T5X)
    return Recipe(**{choose("setting", m, names): _resolve(m, macros) for m in own})


def _find(name: Path, beside: Path) -> Path:
    for folder in beside, Path(), _SHIPPED, _PACKAGE, _PACKAGE.parent:
        if (folder / name).is_file():
            return folder / name
    shipped = ", ".join(sorted(path.name for path in _SHIPPED.glob("*.gin")))
    raise SettingError(f"There is no gin file {name}. These come with verbalize: {shipped}.")


def _statements_in(path: Path) -> Iterator[Any]:
    try:
        with opening():  # An encoding is that of the data.
            text = read_text(path)
        yield from config_parser.ConfigParser(text, _Delegate())
    except (SyntaxError, ValueError, tokenize.TokenError) as error:
        raise SettingError(f"{path} is not valid gin: {error}") from None


def _macros_in(path: Path, depth: int) -> Iterator[tuple[str, Any]]:
    if depth > _MAX_INCLUDE_DEPTH:
        raise SettingError(f"{path} includes itself.")
    for statement in _statements_in(path):
        if isinstance(statement, config_parser.IncludeStatement):
            yield from _macros_in(_find(Path(statement.filename), path.parent), depth + 1)
        elif isinstance(statement, config_parser.BindingStatement) and not statement.arg_name:
            yield statement.selector.upper(), statement.value
        else:
            line = statement.location.line_num
            raise SettingError(
                f"{path}, line {line}: a recipe holds only NAME = VALUE and include. If this one "
                "is for T5X, give the recipe that it includes, such as order_paper.gin."
            )


def _binding(binding: str) -> tuple[str, Any]:
    name, equals, text = (part.strip() for part in binding.partition("="))
    if not equals:
        raise SettingError(f"Write --gin.{name}=VALUE.")
    try:
        (statement,) = config_parser.ConfigParser(f"NAME = {text}", _Delegate())
    except (SyntaxError, ValueError, tokenize.TokenError):
        return name.upper(), text  # A shell takes the quotation marks off a string.
    return name.upper(), statement.value


def _resolve(name: str, macros: dict[str, Any]) -> Any:
    value, seen = macros[name], set()
    while isinstance(value, _Macro):
        if value.name == "gin.REQUIRED":
            raise SettingError(f"The recipe requires {name}. Give it with --gin.{name}=VALUE.")
        if value in seen or value.name.upper() not in macros:
            raise SettingError(f"The recipe uses %{value.name} but gives it no value.")
        seen.add(value)
        value = macros[value.name.upper()]
    return value
