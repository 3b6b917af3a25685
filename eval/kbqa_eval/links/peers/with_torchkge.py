"""TorchKGE, with the training loop of its tutorial and its own evaluator."""

import torch
from torchkge import KnowledgeGraph, LinkPredictionEvaluator, models
from torchkge.sampling import BernoulliNegativeSampler
from torchkge.utils import MarginLoss

from kbqa_data.graph import Facts
from kbqa_eval.links.peers.task import Budget, Task, as_longs, dimension_of

MODELS = {
    "transe": models.TransEModel,
    "transh": models.TransHModel,
    "transr": models.TransRModel,
    "transd": models.TransDModel,
    "distmult": models.DistMultModel,
    "complex": models.ComplExModel,
}
SETTINGS = {"batch_size": 4096, "negatives": 1, "margin": 0.5, "adam_rate": 0.002, "ranking_batch": 2}
EXCEPTIONS: dict[str, dict[str, float]] = {
    "transr": {"batch_size": 512},
    "distmult": {"adam_rate": 0.01},
    "complex": {"adam_rate": 0.005, "margin": 1.0},
}


class TorchKge:
    def __init__(self, backbone: str, task: Task) -> None:
        self.settings = SETTINGS | EXCEPTIONS.get(backbone, {})
        self._task = task
        dimension = dimension_of(backbone)
        sizes = {"transr": [dimension] * 2, "transd": [dimension] * 2, "complex": [dimension // 2]}
        torch.manual_seed(0)
        self._model = MODELS[backbone](
            *sizes.get(backbone, [dimension]), task.entity_count, task.relation_count
        )
        known = self._graph(task.known)
        self._filters = {
            name: getattr(known, name) for name in ("dict_of_heads", "dict_of_tails", "dict_of_rels")
        }

    def _graph(self, facts: Facts, **filters: object) -> KnowledgeGraph:
        heads, relations, tails = torch.from_numpy(as_longs(facts.T))
        return KnowledgeGraph(
            kg={"heads": heads, "tails": tails, "relations": relations},
            ent2ix={entity: entity for entity in range(self._task.entity_count)},
            rel2ix={relation: relation for relation in range(self._task.relation_count)},
            **filters,
        )

    def train(self, budget: Budget) -> None:
        graph = self._graph(self._task.train, **self._filters)
        sampler = BernoulliNegativeSampler(graph, n_neg=self.settings["negatives"])
        criterion = MarginLoss(self.settings["margin"])
        optimizer = torch.optim.Adam(
            self._model.parameters(), lr=self.settings["adam_rate"], weight_decay=1e-5
        )
        budget.start()
        in_time = True
        while in_time:
            for batch in torch.randperm(len(graph)).split(int(self.settings["batch_size"])):
                fact = graph.head_idx[batch], graph.tail_idx[batch], graph.relations[batch]
                optimizer.zero_grad()
                criterion(*self._model(*fact, *sampler.corrupt_batch(*fact))).backward()
                optimizer.step()
                if not (in_time := budget.spend(len(batch))):
                    break
            self._model.normalize_parameters()

    def mrr(self, facts: Facts) -> float:
        evaluator = LinkPredictionEvaluator(self._model, self._graph(facts, **self._filters))
        with torch.no_grad():
            evaluator.evaluate(self.settings["ranking_batch"], verbose=False)
        return float(evaluator.mrr()[1])
