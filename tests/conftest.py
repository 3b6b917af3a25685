import shutil
from pathlib import Path

import pytest

import kbqa
from kbqa.settings import Settings
from kbqa.store.knowledge import Knowledge, index_graph
from kbqa_data import read_dataset

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def small_encoder(tmp_path_factory):
    """A folder with the first layer of the default encoder: real weights, six times faster."""
    from transformers import AutoModel, AutoTokenizer

    folder = tmp_path_factory.mktemp("encoder")
    AutoModel.from_pretrained(Settings.encoder, num_hidden_layers=1).save_pretrained(folder)
    AutoTokenizer.from_pretrained(Settings.encoder).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def sample_model(tmp_path_factory):
    """The bundled sample, built as a user builds it."""
    path = tmp_path_factory.mktemp("sample") / "model"
    kbqa.build("sample", path)
    return path


@pytest.fixture(scope="session")
def model(sample_model):
    return kbqa.load(sample_model)


@pytest.fixture
def model_copy(sample_model, tmp_path):
    return Path(shutil.copytree(sample_model, tmp_path / "copy"))


@pytest.fixture
def knowledge_of(tmp_path_factory):
    """Indexes a list of (head, relation, tail) names."""

    def index(facts):
        folder = tmp_path_factory.mktemp("knowledge")
        rows = [dict(zip(("head", "relation", "tail"), fact, strict=True)) for fact in facts]
        index_graph(read_dataset(rows).graph, folder)
        return Knowledge.load(folder)

    return index
