import pytest

from kbqa_data import ReadOptions, read_dataset


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(write):
    def read(content, name="graph.csv", **options):
        return read_dataset(write(name, content), ReadOptions(**options))

    return read


@pytest.fixture(scope="session")
def facts():
    """A data set's facts by name, with a literal in angle brackets."""

    def facts(dataset):
        graph = dataset.graph
        names = zip(graph.entity_names.to_pylist(), graph.is_literal, strict=True)
        shown = [f"<{name}>" if literal else name for name, literal in names]
        return {(shown[h], graph.relation_names[r][0], shown[t]) for h, r, t in graph.facts}

    return facts


@pytest.fixture(scope="session")
def names():
    """Each id's shown name, then its aliases."""

    def names(dataset):
        graph = dataset.graph
        found = [[name] for name in graph.entity_names.to_pylist()]
        for entity, alias in zip(graph.alias_entities, graph.alias_names.to_pylist(), strict=True):
            found[entity].append(alias)
        return dict(zip(graph.entity_ids.to_pylist(), found, strict=True))

    return names


@pytest.fixture(scope="session")
def skipped():
    def skipped(dataset):
        return {
            entry["reason"]: entry["lines"] for file in dataset.report["files"] for entry in file["skipped"]
        }

    return skipped
