"""`@tool`: a typed, documented function as something that a model can call."""

import inspect
from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any, get_type_hints, overload

from ..errors import UsageError


class Tool:
    """Still callable as the function itself."""

    def __init__(self, function: Callable[..., Any], read_only: bool) -> None:
        update_wrapper(self, function)
        self.function, self.read_only, self.name = function, read_only, function.__name__
        self.is_final = False
        """Whether a small model is to answer as soon as it has this tool's result."""
        self._parameters = inspect.signature(function).parameters
        if not inspect.getdoc(function):
            raise UsageError(f"The tool {self.name} needs a docstring: it tells the model when to use it.")
        for parameter in self._parameters.values():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise UsageError(
                    f"The tool {self.name} cannot take `{parameter}`. Give each parameter a name."
                )
            if parameter.annotation is parameter.empty:
                raise UsageError(
                    f"The tool {self.name} needs a type for {parameter.name}, such as `{parameter.name}: str`."
                )

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)

    @cached_property
    def schema(self) -> dict[str, Any]:
        """In the form of an entry of OpenAI's `tools`."""
        from docstring_parser import parse

        docstring = parse(inspect.getdoc(self.function) or "")
        parameters = _without_titles(self._validator.model_json_schema())
        for documented in docstring.params:
            if documented.description and documented.arg_name in parameters["properties"]:
                parameters["properties"][documented.arg_name].setdefault(
                    "description", documented.description
                )
        description = " ".join((docstring.description or self.name).split())
        return {
            "type": "function",
            "function": {"name": self.name, "description": description, "parameters": parameters},
        }

    def validated(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments as the function's types want them."""
        from pydantic import ValidationError

        try:
            fields = self._validator.model_validate(arguments)
        except ValidationError as error:
            problems = (
                f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors()
            )
            raise UsageError("; ".join(problems)) from None
        return {name: getattr(fields, f"field_{name}") for name in arguments}

    @cached_property
    def _validator(self) -> Any:
        from pydantic import ConfigDict, Field, PydanticUserError, create_model

        try:
            hints = get_type_hints(self.function, include_extras=True)
            # Under aliases, a parameter may have a name that pydantic keeps for itself.
            fields: dict[str, Any] = {
                f"field_{name}": (
                    hints[name],
                    Field(... if given.default is given.empty else given.default, alias=name),
                )
                for name, given in self._parameters.items()
            }
            validator = create_model(
                self.name, __config__=ConfigDict(extra="forbid", coerce_numbers_to_str=True), **fields
            )
            validator.model_json_schema()
            return validator
        except (PydanticUserError, NameError) as error:
            problem = str(error).partition(". ")[0]
            raise UsageError(f"The tool {self.name} has a type that JSON cannot carry: {problem}.") from None


def _without_titles(schema: Any) -> Any:
    """pydantic repeats every name as a title, which only costs tokens."""
    if isinstance(schema, dict):
        return {
            key: _without_titles(part)
            for key, part in schema.items()
            if key != "title" or not isinstance(part, str)
        }
    return schema


@overload
def tool(function: Callable[..., Any], *, read_only: bool = False) -> Tool: ...


@overload
def tool(*, read_only: bool = False) -> Callable[[Callable[..., Any]], Tool]: ...


def tool(function: Callable[..., Any] | None = None, *, read_only: bool = False) -> Any:
    """Only a `read_only` tool is tried again after a ConnectionError or TimeoutError."""
    return Tool(function, read_only) if function else lambda function: Tool(function, read_only)
