"""PyKEEN, through its own training loops and evaluator."""

import contextlib
from typing import Any

import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.losses import MarginRankingLoss, SoftplusLoss
from pykeen.models import model_resolver
from pykeen.training import SLCWATrainingLoop, TrainingCallback
from pykeen.triples import CoreTriplesFactory

from kbqa_data.graph import Facts
from kbqa_eval.links.peers.task import Budget, Task, as_longs, dimension_of

SAMPLED = {"batch_size": 2048, "negatives": 2, "adam_rate": 0.003, "ranking_batch": 8}
# Its one-to-all loop trained these two at under 100 facts a second.
DEEP = SAMPLED | {"loss": "softplus", "batch_size": 512, "negatives": 1, "inverse_triples": True}
SETTINGS: dict[str, dict[str, Any]] = {
    "transe": SAMPLED | {"loss": "margin", "model": {"scoring_fct_norm": 1}, "margin": 4.0},
    "transh": SAMPLED | {"loss": "margin", "model": {}, "margin": 1.0},
    "transr": SAMPLED | {"loss": "margin", "model": {"relation_dim": 100}, "margin": 1.0, "batch_size": 512},
    "transd": SAMPLED | {"loss": "margin", "model": {"relation_dim": 200}, "margin": 1.0},
    "distmult": SAMPLED
    | {"loss": "margin", "model": {"regularizer": None}, "margin": 1.0, "adam_rate": 0.01},
    "complex": SAMPLED
    | {
        "loss": "softplus",
        "adam_rate": 0.01,
        "ranking_batch": 32,
        "model": {"embedding_dim": 100, "entity_initializer": "xavier_normal", "regularizer": None},
    },
    "conve": DEEP | {"model": {"output_channels": 8}},
    "tucker": DEEP | {"model": {"relation_dim": 32, "dropout_1": 0.0}, "adam_rate": 0.01, "batch_size": 128},
}


class OutOfTime(Exception):
    """PyKEEN can only be told to stop between epochs, and an epoch may outlast the budget."""


class Clock(TrainingCallback):
    def __init__(self, budget: Budget, facts_per_batch: float) -> None:
        super().__init__()
        self._budget = budget
        self._facts_per_batch = facts_per_batch

    def pre_batch(self, **_: Any) -> None:
        self._budget.start()

    def post_batch(self, *_: Any, **__: Any) -> None:
        if not self._budget.spend(self._facts_per_batch):
            raise OutOfTime


class PyKeen:
    def __init__(self, backbone: str, task: Task) -> None:
        self.settings = settings = SETTINGS[backbone]
        self._known = torch.from_numpy(as_longs(task.known))
        self._triples = CoreTriplesFactory.create(
            torch.from_numpy(as_longs(task.train)),
            num_entities=task.entity_count,
            num_relations=task.relation_count,
            create_inverse_triples=settings.get("inverse_triples", False),
        )
        losses = {
            "margin": MarginRankingLoss(settings.get("margin", 1.0)),
            "softplus": SoftplusLoss(),
        }
        options = {"embedding_dim": dimension_of(backbone)} | settings["model"]
        self._model = model_resolver.make(
            backbone, options, triples_factory=self._triples, loss=losses[settings["loss"]], random_seed=0
        )

    def train(self, budget: Budget) -> None:
        settings = self.settings
        loop = SLCWATrainingLoop(
            model=self._model,
            triples_factory=self._triples,
            optimizer=torch.optim.Adam(self._model.get_grad_params(), lr=settings["adam_rate"]),
            automatic_memory_optimization=False,
            negative_sampler="bernoulli",
            negative_sampler_kwargs={"num_negs_per_pos": settings["negatives"]},
        )
        with contextlib.suppress(OutOfTime):
            loop.train(
                self._triples,
                num_epochs=10**6,
                batch_size=settings["batch_size"],
                use_tqdm=False,
                pin_memory=False,
                callbacks=Clock(budget, settings["batch_size"] / (1 + self._triples.create_inverse_triples)),
            )

    def mrr(self, facts: Facts) -> float:
        results = RankBasedEvaluator(metrics=["mrr"], add_defaults=False).evaluate(
            self._model,
            torch.from_numpy(as_longs(facts)),
            batch_size=self.settings["ranking_batch"],
            additional_filter_triples=[self._known],
            use_tqdm=False,
        )
        return float(results.get_metric("both.realistic.mrr"))
