"""Where tensors live, and in what precision they are multiplied."""

import os
import re

import torch

from kbqa_data.errors import KbqaError


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is CUDA where there is one. Under torchrun, each local process takes its own card."""
    name = name.strip().lower()
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise KbqaError(f"Unknown device {name!r}. Choose from: auto, cpu, cuda, cuda:N.")
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    index = int(name.partition(":")[2] or os.environ.get("LOCAL_RANK", "0"))
    if index >= torch.cuda.device_count():
        raise KbqaError(
            f"There is no CUDA device {index}: torch sees {torch.cuda.device_count()}. Use --device cpu."
        )
    return torch.device("cuda", index)


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device, enabled: bool = True) -> torch.autocast:
    """Matrix products in bfloat16 where the device has it. That has float32's range, so no loss is scaled."""
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled and has_bfloat16(device))
