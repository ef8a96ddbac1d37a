"""Fitting work into a device's memory."""

from collections.abc import Callable
from typing import TypeVar

import torch

Result = TypeVar("Result")

_HOST_ALLOWANCE = 1 << 30  # what torch's CPU device may use when it stands in for a card
_MOST_HALVINGS = 12


def free_bytes(device: torch.device | str) -> int:
    """What can still be allocated, counting what torch holds but does not use."""
    if torch.device(device).type != "cuda":
        return _HOST_ALLOWANCE
    free, _ = torch.cuda.mem_get_info(device)
    return free + torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)


def retry_smaller(work: Callable[[int], Result], parts: int = 1) -> Result:
    """Call `work(parts)`, which does the whole job in that many parts, with twice as many while memory runs out."""
    for _ in range(_MOST_HALVINGS):
        try:
            return work(parts)
        except torch.OutOfMemoryError:
            parts *= 2
        torch.cuda.empty_cache()  # outside the handler, whose traceback still holds the failed attempt's tensors
    raise MemoryError("the GPU has too little free memory; free some, or use --device cpu")
