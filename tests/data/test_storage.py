import json
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from kbqa_data import Graph, KbqaError, folders, read_dataset
from kbqa_data.columns import load_columns, save_columns
from kbqa_data.folders import MANIFEST, Folder


@dataclass
class Record:
    numbers: np.ndarray
    words: pa.Array
    rest: list


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    arrays.arrays(st.sampled_from([np.int32, np.float32, np.bool_]), arrays.array_shapes(min_side=0)),
    st.lists(st.text()),
)
def test_columns_come_back(tmp_path_factory, numbers, words):
    folder = tmp_path_factory.mktemp("columns")
    save_columns(Record(numbers, pa.array(["cut", *words], pa.large_string())[1:], [words]), folder)
    loaded = load_columns(Record, folder)
    np.testing.assert_array_equal(loaded.numbers, numbers, strict=True)
    assert (loaded.words.to_pylist(), loaded.rest) == (words, [words])


@pytest.mark.parametrize("source", ["sample", [("a", "r", "b")]])
def test_a_graph_comes_back(tmp_path, source):
    dataset = read_dataset(source)
    save_columns(dataset.graph, tmp_path)
    assert read_dataset(load_columns(Graph, tmp_path)).checksum == dataset.checksum


def publish(folder, content, stop=None):
    with pytest.MonkeyPatch.context() as patch, folder.writing() as writer:
        part = writer.new_part()
        (part / "content").write_bytes(content)
        if stop == "before publishing":
            raise KeyboardInterrupt
        if stop == "disk full":
            patch.setattr(folders, "write_atomically", lambda *_: (_ for _ in ()).throw(OSError("no space")))
        writer.publish({"main": part}, {"size": len(content)})


@settings(derandomize=True, max_examples=20, deadline=None)
@given(
    st.lists(st.tuples(st.binary(), st.sampled_from([None, "before publishing", "disk full"])), max_size=4)
)
def test_a_folder_holds_its_last_finished_write(tmp_path_factory, writes):
    folder, expected = Folder(tmp_path_factory.mktemp("folder"), "model", 1), b"first"
    publish(folder, expected)
    for content, stop in writes:
        with suppress(KeyboardInterrupt, OSError):
            publish(folder, content, stop)
            expected = content
        manifest = folder.read()
        assert (manifest.parts["main"] / "content").read_bytes() == expected
        assert manifest.details == {"size": len(expected)}
    publish(folder, b"last")
    assert len(list(folder.path.glob("part-*"))) == 1


def test_damaged_newer_and_foreign_folders(tmp_path):
    folder = Folder(tmp_path / "model", "model", 2)
    publish(folder, b"content")
    with pytest.raises(KbqaError, match="Upgrade"):
        Folder(folder.path, "model", 1).read()
    with pytest.raises(KbqaError, match="not a kbqa run"):
        publish(Folder(folder.path, "run", 2), b"other")
    with pytest.raises(KbqaError, match="not a kbqa model"):
        publish(Folder(tmp_path, "model", 2), b"other")
    (folder.read().parts["main"] / "content").write_bytes(b"cut")
    with pytest.raises(KbqaError, match="damaged"):
        folder.read()
    (folder.path / MANIFEST).write_text(json.dumps([]))
    with pytest.raises(KbqaError, match="damaged"):
        folder.read()


def test_work_survives_only_for_the_same_job(tmp_path):
    folder = Folder(tmp_path, "model", 1)
    with folder.writing() as writer:
        (writer.work("job") / "checkpoint").touch()
    with pytest.raises(KbqaError, match="unfinished"):
        folder.read()
    with folder.writing() as writer:
        assert (writer.work("job") / "checkpoint").exists()
        writer.work("other")
        assert not (writer.work("job") / "checkpoint").exists()
