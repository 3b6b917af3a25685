"""Answer the questions of many requests together."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass

from kbqa.answer import Answer
from kbqa.limits import MOST_WAITING
from kbqa.model import BATCH
from kbqa.service.current import Current
from kbqa_data.errors import KbqaError


class Overloaded(Exception):
    pass


@dataclass(frozen=True)
class _Request:
    questions: list[str]
    limit: int
    offset: int
    answers: "asyncio.Future[list[Answer]]"


class Batcher:
    """Whatever arrives during one batch forms the next, so a lone question never waits for company."""

    def __init__(self, current: Current) -> None:
        self._current = current
        self._queue: list[_Request] = []
        self._waiting = 0
        self._worker: asyncio.Task[None] | None = None

    async def ask(self, questions: list[str], limit: int, offset: int) -> list[Answer]:
        if self._waiting + len(questions) > MOST_WAITING:
            raise Overloaded
        request = _Request(questions, limit, offset, asyncio.get_running_loop().create_future())
        self._queue.append(request)
        self._waiting += len(questions)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await request.answers

    async def _work(self) -> None:
        while self._queue:
            taken, size = [], 0
            while self._queue and size < BATCH:
                taken.append(self._queue.pop(0))
                size += len(taken[-1].questions)
            by_page = defaultdict(list)
            for request in taken:
                by_page[request.limit, request.offset].append(request)
            for requests in by_page.values():
                await self._settle(requests)
            self._waiting -= size

    async def _settle(self, requests: list[_Request]) -> None:
        questions = [question for request in requests for question in request.questions]
        limit, offset = requests[0].limit, requests[0].offset
        try:
            answers = await asyncio.to_thread(
                lambda: self._current().model.ask_many(questions, limit=limit, offset=offset)
            )
        except Exception as error:
            if isinstance(error, KbqaError) and len(requests) > 1:  # One client's mistake is no other's.
                for request in requests:
                    await self._settle([request])
                return
            for request in requests:
                if not request.answers.done():
                    request.answers.set_exception(error)
            return
        for request in requests:
            own, answers = answers[: len(request.questions)], answers[len(request.questions) :]
            if not request.answers.done():
                request.answers.set_result(own)
