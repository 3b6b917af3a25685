"""A backbone with its tables, and one step of training."""

from dataclasses import replace

import torch
from torch import Tensor

from kbqa_embeddings.backbones import make_backbone
from kbqa_embeddings.backbones.base import drop
from kbqa_embeddings.batches import Batch
from kbqa_embeddings.cluster import Cluster
from kbqa_embeddings.devices import mixed_precision
from kbqa_embeddings.embeddings import Embeddings
from kbqa_embeddings.losses import loss_gradient
from kbqa_embeddings.optimizers import Table
from kbqa_embeddings.recipe import Recipe


def _gather(rows: Tensor, positions: Tensor) -> Tensor:
    # On each device, the form whose backward pass adds in a fixed order.
    return rows.index_select(0, positions) if rows.is_cpu else rows[positions]


class Learner:
    """Starts from torch's global random state."""

    def __init__(self, entity_count: int, relation_count: int, recipe: Recipe, device: torch.device) -> None:
        self.recipe, self.device = recipe, device
        self.backbone = backbone = make_backbone(recipe).to(device)

        def table(count: int, width: int, optimizer: str, rate: float) -> Table:
            rows = torch.randn(count, width).mul_(recipe.initial_scale).to(device)
            return Table(rows, optimizer, rate, backbone.ball_width)

        # Relations and shared weights sum the gradients of many examples, which plain SGD takes badly.
        optimizer = "adam" if recipe.optimizer == "adam" else "adagrad"
        self.entities = table(entity_count, backbone.entity_width, recipe.optimizer, recipe.learning_rate)
        self.relations = table(2 * relation_count, backbone.relation_width, optimizer, recipe.relation_rate)
        self._shared = {
            name: Table(weight.detach(), optimizer, recipe.shared_rate / weight[0].numel() ** 0.5)
            for name, weight in backbone.named_parameters()
        }

    def weights(self) -> dict[str, Tensor]:
        """Live tensors: writing to them changes the learner."""
        shared = {f"shared.{name}": weight for name, weight in self.backbone.state_dict().items()}
        return {"entities": self.entities.weights, "relations": self.relations.weights} | shared

    def optimizer_state(self) -> dict[str, Tensor]:
        tables = {"entities": self.entities, "relations": self.relations} | self._shared
        return {
            f"{kind}.{name}": state for name, table in tables.items() for kind, state in table.state.items()
        }

    def embeddings(self, weights: dict[str, Tensor]) -> Embeddings:
        arrays = {name.removeprefix("shared."): weight.cpu().numpy() for name, weight in weights.items()}
        rows = arrays.pop("entities"), arrays.pop("relations")
        return Embeddings(
            self.recipe, *rows, arrays, self.backbone.entity_alignment, self.backbone.relation_alignment
        )

    def step(self, batch: Batch, number: int, cooling: float, cluster: Cluster) -> Tensor:
        """Returns a number that is finite unless the gradients were not."""
        entities, relations, *shared = cluster.summed(self.gradients(batch))
        health = entities.sum() + relations.sum()
        self.entities.update(batch.entities, entities, number, cooling)
        self.relations.update(batch.relations, relations, number, cooling)
        for table, gradient in zip(self._shared.values(), shared, strict=True):
            table.update(None, gradient, number, cooling)
        return health

    def gradients(self, batch: Batch) -> list[Tensor]:
        """For the batch's entity rows, its relation rows, and each shared weight."""
        backbone, recipe = self.backbone, self.recipe
        entity_rows = self.entities.weights.index_select(0, batch.entities).requires_grad_()
        relation_rows = self.relations.weights.index_select(0, batch.relations).requires_grad_()
        groups, size, _ = batch.ends.shape
        with mixed_precision(self.device, not backbone.needs_float32):
            heads = _gather(entity_rows, batch.ends[..., 0].flatten()).view(groups, size, -1)
            relations = _gather(relation_rows, batch.group_relations).unsqueeze(1)
            queries = backbone.query(drop(heads, recipe.dropout), relations)
            scores = backbone.score(
                drop(queries, recipe.hidden_dropout), relations, backbone.keys(entity_rows)
            )
        outputs, slopes = [scores], [loss_gradient(scores.detach(), batch, recipe, backbone.is_distance)]
        if recipe.dura:
            outputs.append(queries)
            slopes.append(queries.detach() * (2 * recipe.dura))
        gradients = list(
            torch.autograd.grad(outputs, [entity_rows, relation_rows, *backbone.parameters()], slopes)
        )
        self._penalise(entity_rows.detach(), batch.ends[..., :2].flatten(), 1, recipe.dura, gradients[0])
        self._penalise(relation_rows.detach(), batch.group_relations, size, 0, gradients[1])
        return gradients

    def _penalise(self, rows: Tensor, uses: Tensor, each: int, squares: float, gradient: Tensor) -> None:
        """Add the gradient of n3·Σ|x|³ + squares·‖x‖²/2, `each` times for every use of a row."""
        if not (self.recipe.n3 or squares):
            return
        counts = rows.new_zeros(len(rows)).index_add_(0, uses, rows.new_full(uses.shape, each)).unsqueeze(1)
        if self.recipe.n3:
            gradient.addcmul_(self.backbone.magnitudes(rows).mul_(counts), rows, value=3 * self.recipe.n3)
        if squares:
            gradient.addcmul_(counts, rows, value=squares)


def random_embeddings(entity_count: int, relation_count: int, recipe: Recipe, seed: int = 0) -> Embeddings:
    """Untrained, as a control, with vectors of about unit length."""
    untrained = replace(recipe, initial_scale=recipe.dimension**-0.5, optimizer="riemannian")
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        learner = Learner(entity_count, relation_count, untrained, torch.device("cpu"))
    return replace(learner.embeddings(learner.weights()), recipe=recipe)
