"""Run a command line so that a user's mistake ends in one message and no traceback."""

import logging
import os
import sys

import typer

from kbqa.cli.output import printable
from kbqa_data.errors import KbqaError


def new_app(summary: str) -> typer.Typer:
    return typer.Typer(
        help=summary, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )


def run(app: typer.Typer) -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]  # Names come in every script.
    handler = logging.StreamHandler()
    for package in ("kbqa", "kbqa_data", "kbqa_embeddings", "kbqa_eval"):
        logging.getLogger(package).addHandler(handler)
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        app()
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (KbqaError, OSError) as error:
        sys.exit("\n".join(map(printable, f"Error: {error}".splitlines())))
