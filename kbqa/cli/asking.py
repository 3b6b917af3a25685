"""Commands that answer questions."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import kbqa
from kbqa.cli.options import Json, ModelPath, Seed
from kbqa.cli.output import print_json, print_lines
from kbqa.limits import DEFAULT_LIMIT
from kbqa_data.errors import KbqaError

if TYPE_CHECKING:
    from kbqa.answer import Answer, Reading
    from kbqa.model import Model

_LINES_AT_ONCE = 1024


def demo(seed: Seed = 0, json: Json = False) -> None:
    """Build the bundled sample once, then answer a few questions."""
    for answer in kbqa.demo(seed=seed):
        _print(answer, json, repeat_question=True)


def ask(
    model: ModelPath,
    question: Annotated[
        str | None, typer.Argument(help="With neither this nor --file, a prompt opens.")
    ] = None,
    file: Annotated[Path | None, typer.Option(help="A text file with one question a line.")] = None,
    limit: Annotated[int, typer.Option(min=0, help="Answers to show.")] = DEFAULT_LIMIT,
    offset: Annotated[int, typer.Option(min=0, help="Answers to skip.")] = 0,
    json: Json = False,
) -> None:
    """Answer a question, a file of them, or those typed at a prompt."""
    if question is not None and file is not None:
        raise KbqaError("Give a question or --file, not both.")
    opened = kbqa.load(model)
    if question is not None:
        _print(opened.ask(question, limit=limit, offset=offset), json)
    elif file is not None:
        for answer in _answer_file(opened, file, limit, offset):
            _print(answer, json, repeat_question=True)
    else:
        for line in _prompt():
            _print(_answer_lines(opened, [line], limit, offset)[0], json)
            sys.stdout.flush()


def serve(
    model: ModelPath,
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    host: Annotated[
        str, typer.Option(help="The service has no log-in: others can reach any other address.")
    ] = "127.0.0.1",
    json: Json = False,
) -> None:
    """Serve the model over HTTP, with a page to ask it from."""
    announce = (lambda url: print_json({"url": url})) if json else (lambda url: print_lines(f"Open {url}"))
    kbqa.serve(model, host=host, port=port, on_ready=lambda url: (announce(url), sys.stdout.flush()))


def _prompt() -> Iterator[str]:
    while True:
        if sys.stdin.isatty():
            print("? ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            return
        if line.strip():
            yield line.strip()


def _answer_file(model: "Model", file: Path, limit: int, offset: int) -> Iterator["Answer"]:
    from kbqa_data.progress import progress

    try:
        lines = [line.strip() for line in file.read_text(encoding="utf-8-sig").split("\n") if line.strip()]
    except UnicodeDecodeError as error:
        raise KbqaError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error
    if not lines:
        raise KbqaError(f"{file} is empty. Write one question a line.")
    with progress("Answering", total=len(lines), disable=sys.stdout.isatty()) as bar:
        for start in range(0, len(lines), _LINES_AT_ONCE):
            answers = _answer_lines(model, lines[start : start + _LINES_AT_ONCE], limit, offset)
            yield from answers
            bar.update(len(answers))


def _answer_lines(model: "Model", lines: list[str], limit: int, offset: int) -> list["Answer"]:
    """A line that cannot be asked is unanswered, with the reason, so that it does not cost the others."""
    try:
        return model.ask_many(lines, limit=limit, offset=offset)
    except KbqaError as error:
        if len(lines) == 1:
            return [kbqa.Answer(question=lines[0], status="unanswered", reason=str(error))]
        halves = lines[: len(lines) // 2], lines[len(lines) // 2 :]
        return [answer for half in halves for answer in _answer_lines(model, half, limit, offset)]


def _print(answer: "Answer", json: bool, repeat_question: bool = False) -> None:
    if json:
        print_json(answer)
        return
    lines = [f"? {answer.question}"] * repeat_question
    if answer.status == "found":
        lines += [_names(answer), f"  found in the graph, confidence {answer.confidence:.0%}"]
        lines += [
            f"  {head.name} --[{relation.name}]--> {tail.name}" for head, relation, tail in answer.facts[:5]
        ]
    elif answer.status == "inferred":
        lines += [
            f"Perhaps {_names(answer)}",
            f"  inferred, not a fact; confidence {answer.confidence:.0%}. {answer.reason}",
        ]
    else:
        lines.append(f"No answer. {answer.reason}")
    lines += [f"  or: {_summary(other)}" for other in answer.alternatives]
    print_lines(*lines, *[""] * repeat_question)


def _names(reading: "Reading") -> str:
    more = reading.total - len(reading.answers)
    return "; ".join(entity.name for entity in reading.answers) + f" (and {more} more)" * (more > 0)


def _summary(reading: "Reading") -> str:
    assert reading.subject and reading.relation
    arrow = (
        f"<--[{reading.relation.name}]--" if reading.relation.inverse else f"--[{reading.relation.name}]-->"
    )
    guessed = ", inferred" * (reading.status == "inferred")
    return f"{reading.subject.name} {arrow} {_names(reading)} ({reading.confidence:.0%}{guessed})"
