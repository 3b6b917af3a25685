"""A graph with half of its links hidden."""

from dataclasses import replace

import numpy as np

from kbqa.store.facts import link_keys
from kbqa.store.knowledge import Knowledge
from kbqa.training.examples import Example
from kbqa_data.graph import Graph


def hide_half(graph: Graph, seed: int) -> Graph:
    """Every fact between a hidden pair of entities goes, in both directions, so that none gives another away."""
    links, link_of_fact = np.unique(link_keys(graph.facts[:, 0], graph.facts[:, 2]), return_inverse=True)
    kept = np.random.default_rng(seed).permutation(len(links)) >= len(links) // 2
    return replace(graph, facts=graph.facts[kept[link_of_fact]])


def looks_up_nothing(knowledge: Knowledge, example: Example) -> bool:
    return bool(example.pairs) and not any(
        len(knowledge.objects_of(*pair)) for pair in example.pairs if pair[0] >= 0
    )
