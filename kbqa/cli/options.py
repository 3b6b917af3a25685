"""Arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from kbqa_data.options import ReadOptions

Graphs = Annotated[
    list[str], typer.Argument(metavar="GRAPH...", help="Files, a data set's folder, or a known data set.")
]
ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A folder that `kbqa build` wrote.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31, help="The same seed gives the same result.")]
Device = Annotated[str, typer.Option(help="Where to train: auto, cpu or cuda.")]
EncoderName = Annotated[
    str, typer.Option("--encoder", help="A BERT-like model: its name on the hub, or a folder.")
]


def reads_graphs(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `options: ReadOptions` parameter with one option for each field."""
    parameters = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
    for field in fields(ReadOptions):
        repeatable = field.default == ()
        option = typer.Option(help=field.metadata["help"], rich_help_panel="Reading the graph")
        annotation = Annotated[list[str] | None if repeatable else field.type, option]  # type: ignore[valid-type]
        default = None if repeatable else field.default
        parameters.append(
            inspect.Parameter(
                field.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
            )
        )

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        given = {field.name: arguments.pop(field.name) for field in fields(ReadOptions)}
        chosen: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in given.items()
            if value is not None
        }
        command(options=ReadOptions(**chosen), **arguments)

    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options
