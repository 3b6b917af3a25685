"""An embedding run: a folder with a graph and its embeddings, and the calls that use one."""

from os import PathLike
from pathlib import Path

import kbqa
from kbqa.links.predictions import Links, Neighbourhood, Ranking, Verdict
from kbqa.links.vector_files import write_vectors
from kbqa_data.columns import load_columns
from kbqa_data.folders import Folder, kind_of
from kbqa_data.graph import Graph
from kbqa_embeddings import Embeddings
from kbqa_embeddings.calibration import Calibration

Location = str | PathLike[str]
FORMAT_VERSION = 1


def run_folder(path: Location) -> Folder:
    return Folder(Path(path), "run", FORMAT_VERSION)


def load_links(path: Location) -> Links:
    """Open a run, or the embeddings of a question-answering model."""
    if kind_of(Path(path)) == "model":
        return kbqa.load(path).links()
    folder = run_folder(path)
    parts = folder.read().parts
    try:
        graph, calibration = (
            load_columns(Graph, parts["graph"]),
            load_columns(Calibration, parts["calibration"]),
        )
        return Links(graph, Embeddings.load(parts["embeddings"]), calibration)
    except (OSError, ValueError, KeyError) as error:
        raise folder.damaged(error) from error


def predict(
    path: Location,
    *,
    head: str | None = None,
    relation: str | None = None,
    tail: str | None = None,
    limit: int = 10,
) -> Ranking | Verdict:
    """`Links.predict` on a run or a model."""
    return load_links(path).predict(head=head, relation=relation, tail=tail, limit=limit)


def nearest(path: Location, entity: str, *, limit: int = 10) -> Neighbourhood:
    """`Links.nearest` on a run or a model."""
    return load_links(path).nearest(entity, limit=limit)


def export(path: Location, output: Location, *, relations: bool = False, overwrite: bool = False) -> int:
    """Write the entities' or the relations' vectors with their ids and names, and return their number."""
    links = load_links(path)
    return write_vectors(links.graph, links.embeddings, Path(output), relations, overwrite)
