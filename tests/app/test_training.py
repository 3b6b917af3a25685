import numpy as np
import pytest
import torch

from kbqa.clues import CLUES, gather_clues
from kbqa.network import Network
from kbqa.settings import Settings
from kbqa.training.examples import Example, Labeller
from kbqa.training.export import export, quantise
from kbqa.training.fine_tuning import Lessons
from kbqa.training.guesser_stage import hold_out
from kbqa.training.lexicon import Wording
from kbqa.training.networks import QuestionEncoder
from kbqa.training.perceptrons import apply, fit_listwise
from kbqa.training.pretrained import Pretrained
from kbqa.training.stages import Stages, indexed
from kbqa.words import split_words
from kbqa_data import ReadOptions, read_dataset, read_questions

FILMS = [
    ("Red Sky", "directed by", "Ann Lee"),
    ("Red Sky", "written by", "Ann Lee"),
    ("Red Sky", "written by", "Bo Kim"),
    ("Blue Sea", "written by", "Bo Kim"),
    ("Blue Sea", "directed by", "Cy Fox"),
]


@pytest.mark.parametrize(
    ("row", "mention", "relation"),
    [
        ({"question": "who made red sky?", "answers": "ann lee"}, "red sky", ("directed by", 0)),
        ({"question": "who wrote Red Sky?", "answers": "Ann Lee|Bo Kim"}, "Red Sky", ("written by", 0)),
        ({"question": "what did Cy Fox make", "answers": "Blue Sea"}, "Cy Fox", ("directed by", 1)),
        (
            {"question": "films of Cy Fxo", "answers": "", "subject": "Cy Fox", "relation": "Directed By"},
            "Cy Fxo",
            ("directed by", 1),
        ),
    ],
)
def test_labels_are_worked_out_from_answers_or_names(knowledge_of, row, mention, relation):
    knowledge = knowledge_of(FILMS)
    (example,) = Labeller(knowledge, read_questions([row])).examples()
    assert example.words.quote(*example.mention) == mention
    assert [(knowledge.relation_ids[r // 2], r % 2) for _, r in example.pairs] == [relation]


@pytest.mark.parametrize(
    ("label", "parts"),
    [
        ("was made by", ("made", "by")),
        ("has colour", ("colour", "")),
        ("a / b / place of birth", ("place of birth", "")),
        ("in", ("in", "")),
    ],
)
def test_labels_are_taken_apart(label, parts):
    assert Wording.of(label) == Wording(*parts)


def test_generated_questions_also_ask_by_alias(small_encoder, tmp_path):
    staff = [{"name": "Ada King", "nickname": "Countess", "office": "London"}]
    graph = read_dataset(staff, ReadOptions(subject="name", alias_columns=("nickname",))).graph
    knowledge = indexed(graph, tmp_path)
    stages = Stages(knowledge, [], [], Settings(encoder=small_encoder, generated=400), tmp_path)
    office = (knowledge.entities_with_ids(["Ada King"])[0], 2 * knowledge.relation_ids.index("office"))
    asked = [example for example in stages.curriculum.ranker if example.pairs == (office,)]
    assert {example.words.quote(*example.mention).lower() for example in asked} >= {"ada king", "countess"}


def test_a_hidden_link_leaves_no_trace_in_the_clues(knowledge_of):
    def clues(knowledge, hidden):
        ids = knowledge.entities_with_ids(["Red Sky", *hidden])
        objects, features = gather_clues(
            knowledge, int(ids[0]), 2 * knowledge.relation_ids.index("directed by"), ids[1:]
        )
        return {
            knowledge.name(entity): dict(zip(CLUES, row, strict=True))
            for entity, row in zip(objects, features, strict=True)
        }

    others = [("Green Hill", "directed by", "Ann Lee")]
    hidden, absent = (
        clues(knowledge_of(FILMS + others), ["Ann Lee"]),
        clues(knowledge_of(FILMS[2:] + others), []),
    )
    for clue in ("neighbour", "peer", "peer_vote", "peer_walk", "first_of_its_kind"):
        assert hidden["Ann Lee"][clue] == absent["Ann Lee"][clue]
    # Red Sky reaches Bo Kim, then Blue Sea at 1 / (sqrt 2 * log(2 + 2)), whose only director gets it all.
    assert absent["Cy Fox"]["peer_vote"] == pytest.approx(np.log1p(10 / np.sqrt(2) / np.log(4)))


def test_held_out_pairs_are_wholly_unlinked(model):
    pairs, remaining = hold_out(model.knowledge, seed=0)
    linked = {frozenset(ends) for ends in remaining[:, ::2].tolist()}
    assert len(pairs) == 25
    assert not any(
        frozenset((s, o)) in linked for s, r in pairs for o in model.knowledge.objects_of(s, r).tolist()
    )


def test_a_listwise_fit_finds_the_telling_feature():
    features = np.random.default_rng(0).normal(size=(400, 5, 3)).astype(np.float32)
    right = np.eye(5, dtype=bool)[features[:, :, 1].argmin(axis=1)]
    scorer = fit_listwise(
        features[:300].reshape(-1, 3), np.arange(300).repeat(5), right[:300].ravel(), seed=0
    )
    chosen = apply(scorer, features[300:].reshape(-1, 3)).reshape(-1, 5).argmax(axis=1)
    assert (chosen == right[300:].argmax(axis=1)).mean() > 0.95


def test_int8_is_close_to_torch_and_blind_to_the_rest_of_the_batch(tmp_path):
    torch.manual_seed(0)
    layer, rows = torch.nn.Linear(256, 300), torch.randn(4, 256) * torch.tensor([[1], [1000], [1], [0]])
    export(layer, (rows,), tmp_path / "float.onnx")
    quantise(tmp_path / "float.onnx", tmp_path / "int8.onnx")
    network = Network(tmp_path / "int8.onnx")
    together = network(rows.numpy())[0]
    assert (tmp_path / "int8.onnx").stat().st_size < (tmp_path / "float.onnx").stat().st_size / 3
    np.testing.assert_array_equal(together[:1], network(rows[:1].numpy())[0])
    np.testing.assert_allclose(together[[0, 3]], layer(rows[[0, 3]]).detach(), atol=0.03)


def test_the_encoder_and_its_loss_stay_on_the_models_device(small_encoder):
    """The meta device stands in for a GPU: mixing it with a CPU tensor fails in the same way."""
    pretrained = Pretrained(small_encoder, torch.device("cpu"))
    lessons = Lessons([Example(split_words("who made it"), (2, 2), ((0, 1),), generated=True)], pretrained)
    encoder = QuestionEncoder(pretrained.bert, torch.zeros(3, 384)).to("meta")
    states = encoder.bert(input_ids=torch.tensor(lessons.tokens, device="meta"))[0]
    loss = lessons.loss([0], encoder._heads(states, torch.zeros(0, 384, device="meta")))
    loss.backward()
    assert loss.device.type == encoder.relations.weight.grad.device.type == "meta"
