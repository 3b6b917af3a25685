"""With copied weights, scores and ranks equal those of PyKEEN and torch_geometric."""

import numpy as np
import pytest
import torch
from pykeen.evaluation.evaluator import create_sparse_positive_filter_, filter_scores_
from pykeen.evaluation.ranks import Ranks
from pykeen.nn import modules
from torch_geometric.nn import kge

from kbqa_embeddings import evaluate
from kbqa_embeddings.backbones.transr import MATRIX_SCALE

D, K = 12, 5


def as_complex(rows):
    return torch.complex(*rows.chunk(2, -1))


def transh(h, r, t, _):
    normals = torch.nn.functional.normalize(r[:, D:], dim=-1)
    return modules.TransHInteraction(p=2)(h, (normals, r[:, :D]), t)


def transr(h, r, t, _):
    matrices = MATRIX_SCALE * r[:, K:].view(-1, K, D).transpose(1, 2) + torch.eye(D, K)
    return modules.TransRInteraction(p=2, power_norm=True)(h, (r[:, :K], matrices), t)


def conve(h, r, t, ours):
    theirs = modules.ConvEInteraction(
        output_channels=3, embedding_height=3, embedding_width=4, embedding_dim=D
    ).eval()
    (convolution,) = (layer for layer in theirs.hr2d if isinstance(layer, torch.nn.Conv2d))
    convolution.load_state_dict({"weight": ours.kernels.unsqueeze(1), "bias": ours.biases})
    linear, _, normalisation, _ = theirs.hr1d
    linear.weight.data = ours.projection.view(D, -1, 3).transpose(1, 2).flatten(1)
    linear.bias.data.zero_()
    normalisation.load_state_dict(ours.normalisation.state_dict())
    # Our last batch norm is an affine map, which folds into the tail's vector and bias.
    shift = ours.centring(torch.zeros(1, D))
    gain = ours.centring(torch.ones(1, D)) - shift
    return theirs(h[:, :D], r, (t[:, :D] * gain, t[:, D] + t[:, :D] @ shift[0]))


def tucker(h, r, t, ours):
    theirs = modules.TuckERInteraction(D, K, apply_batch_normalization=False).eval()
    theirs.core_tensor.data = ours.core.transpose(0, 1)
    return theirs(h, r, t)


PYKEEN = {
    "transe": lambda h, r, t, ours: modules.TransEInteraction(p=ours.norm)(h, r, t),
    "transh": transh,
    "transr": transr,
    "transd": lambda *rows: modules.TransDInteraction(p=2, power_norm=True)(
        *(x.chunk(2, -1) for x in rows[:3])
    ),
    "distmult": lambda *rows: modules.DistMultInteraction()(*rows[:3]),
    "complex": lambda *rows: modules.ComplExInteraction()(*map(as_complex, rows[:3])),
    "conve": conve,
    "tucker": tucker,
}


@pytest.mark.parametrize(
    ("backbone", "settings"), [*((name, {}) for name in PYKEEN), ("transe", {"norm": 1})]
)
def test_scores_equal_pykeens(scrambled, backbone, settings):
    embeddings = scrambled(backbone, **settings)
    # Short vectors, because PyKEEN's TransR and TransD cut projections longer than one.
    entities, relations = 0.3 * torch.tensor(embeddings.entity_rows), torch.tensor(embeddings.relation_rows)
    rows, ours = (entities[:6], relations, entities[1:]), embeddings.scorer()
    with torch.no_grad():
        torch.testing.assert_close(
            ours(*rows).diagonal(), PYKEEN[backbone](*rows, ours), rtol=1e-4, atol=1e-5
        )


@pytest.mark.parametrize("backbone", ["TransE", "DistMult", "ComplEx"])
def test_scores_equal_torch_geometrics(scrambled, backbone):
    embeddings = scrambled(backbone)
    entities = torch.nn.functional.normalize(torch.tensor(embeddings.entity_rows))  # As its TransE does.
    relations = torch.tensor(embeddings.relation_rows)
    theirs = getattr(kge, backbone)(7, 6, D, **({"p_norm": 2} if backbone == "TransE" else {}))
    theirs.node_emb.weight.data, theirs.rel_emb.weight.data = entities, relations
    if backbone == "ComplEx":
        theirs.node_emb.weight.data, theirs.node_emb_im.weight.data = entities.chunk(2, -1)
        theirs.rel_emb.weight.data, theirs.rel_emb_im.weight.data = relations.chunk(2, -1)
    ids = torch.arange(6)
    ours = embeddings.scorer()(entities[:6], relations, entities[1:]).diagonal()
    torch.testing.assert_close(ours, theirs(ids, ids, ids + 1).detach())


@pytest.mark.parametrize("backbone", ["distmult", "transd"])
def test_filtered_ranks_equal_pykeens(scrambled, backbone):
    embeddings = scrambled(backbone, entities=30)
    # Small whole numbers make many ties, and no rounding.
    embeddings = embeddings.with_rows(
        (3 * embeddings.entity_rows).round(), (3 * embeddings.relation_rows).round()
    )
    known = torch.tensor(np.random.default_rng(0).integers([30, 3, 30], size=(400, 3))).unique(dim=0)
    test = known[::5]
    entities, relations = torch.tensor(embeddings.entity_rows), torch.tensor(embeddings.relation_rows)
    ours = evaluate(embeddings, test.int().numpy(), known.int().numpy()).ranks
    for side, (given, asked) in enumerate([(0, 2), (2, 0)]):
        scores = embeddings.scorer()(entities[test[:, given]], relations[2 * test[:, 1] + side], entities)
        rows = torch.arange(len(test))
        true = scores[rows, test[:, asked]]
        scores = filter_scores_(scores, create_sparse_positive_filter_(test, known, filter_col=asked)[0])
        scores[rows, test[:, asked]] = true
        assert ours[:, side].tolist() == Ranks.from_scores(true[:, None], scores).realistic.tolist()
    assert (ours % 1 == 0.5).any()
