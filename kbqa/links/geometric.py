"""Exchange graphs with torch_geometric, which is imported only here because that takes seconds."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import torch

from kbqa_data.errors import KbqaError
from kbqa_data.graph import Graph
from kbqa_embeddings import Embeddings

if TYPE_CHECKING:
    from torch_geometric.data import Data


def to_geometric(graph: Graph, embeddings: Embeddings | None = None) -> "Data":
    """`edge_index` and `edge_type` as its knowledge-graph models expect, labels, and vectors as `x`."""
    from torch_geometric.data import Data

    facts = torch.from_numpy(graph.facts.astype(np.int64))
    return Data(
        x=None
        if embeddings is None
        else torch.tensor(embeddings.entity_rows[:, embeddings.entity_alignment]),
        edge_index=facts[:, ::2].T.contiguous(),
        edge_type=facts[:, 1].contiguous(),
        num_nodes=graph.entity_count,
        entity_ids=graph.entity_ids.to_pylist(),
        entity_names=graph.entity_names.to_pylist(),
        is_literal=torch.tensor(graph.is_literal),
        aliases={"entities": graph.alias_entities.tolist(), "names": graph.alias_names.to_pylist()},
        relation_ids=list(graph.relation_ids),
        relation_names=[list(names) for names in graph.relation_names],
    )


def from_geometric(data: "Data") -> Graph:
    """The inverse of `to_geometric`. Only `edge_index` is needed; without labels, positions are the ids."""
    if getattr(data, "edge_index", None) is None or data.num_edges == 0:
        raise KbqaError(
            "This Data has no edges. Set edge_index; for HeteroData, call to_homogeneous() first."
        )
    heads, tails = data.edge_index.cpu().numpy()
    relations = data.edge_type.cpu().numpy() if "edge_type" in data else np.zeros_like(heads)
    entity_ids = _labels(data, "entity_ids", data.num_nodes)
    relation_ids = _labels(data, "relation_ids", int(relations.max()) + 1)
    names = data.get("entity_names", entity_ids)
    fitting = relations.shape == heads.shape and len(names) == len(entity_ids)
    facts = np.stack([heads, relations, tails], 1) if fitting else None
    if (
        facts is None
        or facts.min() < 0
        or (facts >= [len(entity_ids), len(relation_ids), len(entity_ids)]).any()
    ):
        raise KbqaError(
            "This Data's edge_index, edge_type and labels do not fit together. Check their sizes."
        )
    aliases = data.get("aliases", {"entities": [], "names": []})
    return Graph(
        entity_ids=pa.array(entity_ids, pa.large_string()),
        entity_names=pa.array(names, pa.large_string()),
        is_literal=data.is_literal.cpu().numpy() if "is_literal" in data else np.zeros(len(entity_ids), bool),
        alias_entities=np.array(aliases["entities"], np.int32),
        alias_names=pa.array(aliases["names"], pa.large_string()),
        relation_ids=relation_ids,
        relation_names=data.get("relation_names", [[relation] for relation in relation_ids]),
        facts=facts[np.sort(np.unique(facts, axis=0, return_index=True)[1])].astype(np.int32),
    )


def _labels(data: "Data", name: str, count: int) -> list[str]:
    return [str(label) for label in data.get(name, range(count))]
