"""The processes of a torchrun job. Each holds all the weights and takes a share of every batch."""

import atexit
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
import torch.distributed as dist
from torch import Tensor

from kbqa_data.errors import KbqaError

PATIENCE = timedelta(minutes=10)


def is_leader() -> bool:
    """Whether this is the process that writes files and reports."""
    return int(os.environ.get("WORLD_SIZE", 1)) == 1 or int(os.environ["RANK"]) == 0


@contextmanager
def _together() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise KbqaError("A training process was lost. Run the same command again to resume.") from error


class Cluster:
    """Outside torchrun it has one member, and its exchanges do nothing."""

    def __init__(self, device: torch.device) -> None:
        self.size = int(os.environ.get("WORLD_SIZE", 1))
        self._device = device
        if self.size > 1 and not dist.is_initialized():
            if device.type == "cuda":
                torch.cuda.set_device(device)
            dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=PATIENCE)
            atexit.register(dist.destroy_process_group)
        self.rank = dist.get_rank() if self.size > 1 else 0
        self.share = slice(self.rank, None, self.size)

    def summed(self, tensors: list[Tensor]) -> list[Tensor]:
        if self.size == 1:
            return tensors
        flat = torch.cat([tensor.flatten() for tensor in tensors])
        with _together():
            dist.all_reduce(flat)
        parts = flat.split([tensor.numel() for tensor in tensors])
        return [part.view_as(tensor) for part, tensor in zip(parts, tensors, strict=True)]

    def follow_leader(self, tensors: Iterable[Tensor]) -> None:
        if self.size > 1:
            with _together():
                for tensor in tensors:
                    shared = tensor.to(self._device)
                    dist.broadcast(shared, 0)
                    tensor.copy_(shared)

    def agreed(self, value: float) -> float:
        """The leader's value, so that all processes take the same decisions."""
        box = torch.tensor(value, dtype=torch.float64)
        self.follow_leader([box])
        return box.item()
