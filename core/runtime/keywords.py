"""Lets several functions share one typed list of keywords."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar, get_args, get_type_hints

P = ParamSpec("P")
R = TypeVar("R")


def spelt_out(function: Callable[P, R]) -> Callable[P, R]:
    """Make the keys of a last `**keywords: Unpack[SomeTypedDict]` real parameters.

    Type checkers know them already. This is for `help`, and so that a wrong one is a `TypeError`.
    """
    signature = inspect.signature(function)
    *named, rest = signature.parameters.values()
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)
        for name, hint in get_type_hints(*get_args(rest.annotation)).items()
    ]
    signature = signature.replace(parameters=[*named, *keywords])

    @wraps(function)
    def checked(*arguments: P.args, **given: P.kwargs) -> R:
        signature.bind(*arguments, **given)
        return function(*arguments, **given)

    checked.__signature__ = signature  # type: ignore[attr-defined]
    return checked
