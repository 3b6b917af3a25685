"""ComplEx (Trouillon et al. 2016): Re⟨h, r, conj(t)⟩."""

import torch
from torch import Tensor

from kbqa_embeddings.backbones.base import Backbone


class ComplEx(Backbone):
    """A row is the real parts, then the imaginary ones; `dimension` counts both."""

    def query(self, heads: Tensor, relations: Tensor) -> Tensor:
        a, b = heads.chunk(2, -1)
        c, d = relations.chunk(2, -1)
        return torch.cat([a * c - b * d, a * d + b * c], -1)

    def magnitudes(self, rows: Tensor) -> Tensor:
        real, imaginary = rows.square().chunk(2, -1)
        return (real + imaginary).sqrt_().tile(2)
