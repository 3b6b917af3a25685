"""Routes: a thin layer over `Model`."""

import ipaddress
import json
import socket
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import uvicorn
from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from kbqa.answer import Answer, Entity, Reading
from kbqa.limits import DEFAULT_LIMIT, LARGEST_BATCH, LARGEST_PAGE, LONGEST_QUESTION
from kbqa.service.batcher import Batcher, Overloaded
from kbqa.service.current import Current
from kbqa.service.guard import BUSY, Guard
from kbqa_data.errors import KbqaError

Text = Annotated[str, Field(max_length=LONGEST_QUESTION)]
Limit = Annotated[int, Field(ge=0, le=LARGEST_PAGE)]
Offset = Annotated[int, Field(ge=0, le=2**31)]
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")


class Page(BaseModel, extra="forbid"):
    limit: Limit = DEFAULT_LIMIT
    offset: Offset = 0


class Question(Page):
    question: Text


class Questions(Page):
    questions: Annotated[list[Text], Field(max_length=LARGEST_BATCH)]


class Facts(Page):
    entity: str
    relation: str | None = None
    inverse: bool = False


class Fact(BaseModel, extra="forbid"):
    head: Text | None = None
    relation: Text | None = None
    tail: Text | None = None
    limit: Annotated[Limit, Field(ge=1)] = 10


def _json(value: Any, status: int = 200) -> Response:
    """The values are plain dataclasses already; validating them again would cost more than answering."""
    return Response(json.dumps(value, default=vars), status, media_type="application/json")


def _invalid(_: Request, error: Any) -> Response:
    """Unlike FastAPI's own reply, this does not send the input back."""
    reasons = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors()[:5])
    return _json({"detail": "; ".join(reasons)}, 422)


def create_app(path: str | PathLike[str], allowed_hosts: tuple[str, ...] = _LOOPBACK_NAMES) -> FastAPI:
    """`allowed_hosts` keeps a foreign page, whose name points at this machine, from reading the graph."""
    current = Current(path)
    batcher = Batcher(current)
    # The stock documentation pages load their scripts from elsewhere.
    app = FastAPI(title="kbqa", summary="Ask a knowledge graph questions.", docs_url=None, redoc_url=None)
    app.add_middleware(Guard)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=allowed_hosts)
    app.add_exception_handler(KbqaError, lambda _, error: _json({"detail": str(error)}, 400))
    app.add_exception_handler(RequestValidationError, _invalid)
    app.add_exception_handler(Overloaded, lambda *_: BUSY)

    @app.post("/ask", response_model=Answer)
    async def ask(body: Question) -> Response:
        """Answer one question."""
        return _json((await batcher.ask([body.question], body.limit, body.offset))[0])

    @app.post("/ask/batch", response_model=list[Answer])
    async def ask_batch(body: Questions) -> Response:
        """Answer several questions, in order."""
        return _json(await batcher.ask(body.questions, body.limit, body.offset))

    @app.post("/predict")
    def predict(body: Fact) -> Response:
        """Given two of head, relation and tail, rank the third; given all, say true or false."""
        return _json(current().links.predict(**body.model_dump()))

    @app.get("/entities", response_model=list[Entity])
    def search(name: Text, limit: Limit = 10) -> Response:
        """Entities with this name, then those with a name like it."""
        return _json(current().model.search(name, limit=limit))

    @app.get("/facts", response_model=list[Reading])
    def facts(query: Annotated[Facts, Query()]) -> Response:
        """The facts about an entity, by its id: a page for each of its relations, or for one."""
        return _json(current().model.facts(**query.model_dump()))

    @app.get("/examples")
    def examples() -> list[str]:
        """Questions that this model can answer."""
        return current().model.examples

    @app.get("/health")
    def health() -> dict[str, str | int]:
        """The service is up, with a graph of this size."""
        knowledge = current().model.knowledge
        entities = knowledge.entity_count - len(knowledge.changes.removed_entities)
        return {"status": "ok", "entities": entities, "relations": len(knowledge.relation_ids)}

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app


def serve(
    model: str | PathLike[str],
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    on_ready: Callable[[str], object] | None = None,
) -> None:
    """Serve until interrupted. `on_ready` gets the address; port 0 takes any free one."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise KbqaError(
            f"Cannot listen on {host} port {port}: {error.strerror}. Choose another --port or --host."
        ) from error
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Connections inherit it.
        address, port = listener.getsockname()[:2]
        name = f"[{host}]" if ":" in host else host
        app = create_app(
            model, (*_LOOPBACK_NAMES, name) if ipaddress.ip_address(address).is_loopback else ("*",)
        )
        if on_ready:
            on_ready(f"http://{name}:{port}")
        uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
