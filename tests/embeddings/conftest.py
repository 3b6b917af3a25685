import numpy as np
import pytest
import torch

from kbqa_embeddings import Recipe, random_embeddings


@pytest.fixture(scope="session")
def families():
    """60 people in 12 families, as (train, test, entities, relations): all that is hidden can be inferred."""
    people = np.arange(60)
    homes, clubs = 60 + people // 5, 72 + people // 5
    facts = [np.stack([people, np.full(60, r), tails], 1) for r, tails in enumerate([homes, clubs])]
    facts.append(np.array([(a, 2, b) for a in people for b in people if a < b and a // 5 == b // 5]))
    facts = np.concatenate(facts).astype(np.int32)
    hidden = np.r_[0:60:5, 61:120:5]
    return np.delete(facts, hidden, axis=0), facts[hidden], 84, 3


@pytest.fixture(scope="session")
def scrambled():
    """Small embeddings in which no weight has its tidy starting value."""

    def make(backbone, entities=7, relations=3, **settings):
        recipe = Recipe(backbone, dimension=12, relation_dimension=5, channels=3).changed(settings)
        embeddings = random_embeddings(entities, relations, recipe, seed=1)
        random = np.random.default_rng(2)
        for name, weight in embeddings.shared_weights.items():
            if weight.dtype == np.float32:
                weight += random.uniform(0 if "var" in name else -0.3, 0.3, weight.shape)
        return embeddings

    return make


@pytest.fixture(autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
