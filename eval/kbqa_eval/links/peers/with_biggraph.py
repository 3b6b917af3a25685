"""PyTorch-BigGraph with its FB15k example's settings. Its one worker runs here, so as to share the clock."""

import tempfile
from typing import Any

import torch
from torchbiggraph.config import ConfigSchema, parse_config
from torchbiggraph.edgelist import EdgeList
from torchbiggraph.entitylist import EntityList
from torchbiggraph.filtered_eval import FilteredRankingEvaluator
from torchbiggraph.graph_storages import RELATION_TYPE_STORAGES
from torchbiggraph.model import MultiRelationEmbedder, make_model
from torchbiggraph.row_adagrad import RowAdagrad
from torchbiggraph.stats import Stats
from torchbiggraph.train import Trainer
from torchbiggraph.types import Side

from kbqa_data.graph import Facts
from kbqa_eval.links.peers.task import Budget, Task, as_longs, dimension_of

OPERATORS = {"transe": "translation", "distmult": "diagonal", "complex": "complex_diagonal"}
SETTINGS = {
    "batch_size": 1000,
    "num_batch_negs": 50,
    "num_uniform_negs": 1000,
    "loss_fn": "softmax",
    "lr": 0.1,
}
RANKING_BATCH = 100


def _edges(facts: Facts) -> EdgeList:
    heads, relations, tails = torch.from_numpy(as_longs(facts.T))
    return EdgeList(EntityList.from_tensor(heads), EntityList.from_tensor(tails), relations)


class BigGraph:
    def __init__(self, backbone: str, task: Task) -> None:
        self.settings: dict[str, Any] = SETTINGS | {"comparator": "l2" if backbone == "transe" else "dot"}
        self._backbone = backbone
        self._task = task
        torch.manual_seed(0)
        self._entities = torch.nn.Parameter(1e-3 * torch.randn(task.entity_count, dimension_of(backbone)))
        self._config, self._model = self._make(all_negatives=False)
        ranking_config, self._ranking_model = self._make(all_negatives=True)
        self._evaluator = FilteredRankingEvaluator(ranking_config, [])
        for head, relation, tail in task.known.tolist():
            self._evaluator.lhs_map[head, relation].append(tail)
            self._evaluator.rhs_map[tail, relation].append(head)

    def _make(self, all_negatives: bool) -> tuple[ConfigSchema, MultiRelationEmbedder]:
        relation = {"name": "all", "lhs": "all", "rhs": "all", "operator": OPERATORS[self._backbone]}
        with tempfile.TemporaryDirectory() as folder:
            RELATION_TYPE_STORAGES.make_instance(folder).save_count(self._task.relation_count)
            layout = {
                "entity_path": folder,
                "edge_paths": [],
                "checkpoint_path": folder,
                "entities": {"all": {"num_partitions": 1}},
                "relations": [relation | {"all_negs": all_negatives}],
                "dynamic_relations": True,
                "global_emb": False,
                "dimension": dimension_of(self._backbone),
            }
            sampling = {"num_uniform_negs": 0} if all_negatives else {}
            config = parse_config(layout | self.settings | sampling)
            model = make_model(config)
        for side in Side:
            model.set_embeddings("all", self._entities, side)
        return config, model

    def train(self, budget: Budget) -> None:
        config = self._config
        operators = [weight for weight in self._model.parameters() if weight is not self._entities]
        optimizer = torch.optim.Adagrad(operators, lr=config.lr)
        trainer = Trainer(optimizer, config.loss_fn, config.margin, config.relations)
        trainer.entity_optimizers["all", 0] = RowAdagrad([self._entities], lr=config.lr)
        edges = _edges(self._task.train)
        budget.start()
        while True:
            for batch in torch.randperm(len(edges)).split(config.batch_size):
                trainer.process_one_batch(self._model, edges[batch])
                if not budget.spend(len(batch)):
                    self._ranking_model.load_state_dict(self._model.state_dict())
                    return

    def mrr(self, facts: Facts) -> float:
        batches = (
            _edges(facts[start : start + RANKING_BATCH]) for start in range(0, len(facts), RANKING_BATCH)
        )
        stats = [self._evaluator.process_one_batch(self._ranking_model, batch) for batch in batches]
        return float(Stats.sum(stats).average().metrics["mrr"])
