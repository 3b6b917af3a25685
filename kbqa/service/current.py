"""The model in a folder, as it stands now."""

import logging
import threading
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING

from kbqa.model import Model, load, model_folder
from kbqa_data.errors import KbqaError

if TYPE_CHECKING:
    from kbqa.links import Links


class Opened:
    def __init__(self, model: Model) -> None:
        self.model = model

    @cached_property
    def links(self) -> "Links":
        return self.model.links()


class Current:
    """Opens the model again whenever a build or an edit has been published."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self._folder, self._lock = model_folder(path), threading.Lock()
        self._stamp = self._folder.stamp()
        self._opened = Opened(load(path))

    def __call__(self) -> Opened:
        with self._lock:
            if (stamp := self._folder.stamp()) != self._stamp:
                self._stamp = stamp
                try:
                    self._opened = Opened(load(self._folder.path))
                except KbqaError as error:
                    logging.getLogger(__name__).warning("Still serving the earlier model. %s", error)
            return self._opened
