"""Vectors with their labels, as Parquet, CSV or TSV."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from kbqa_data.errors import KbqaError
from kbqa_data.graph import Graph
from kbqa_embeddings import Embeddings

SEPARATORS = {".csv": ",", ".tsv": "\t"}


def write_vectors(graph: Graph, embeddings: Embeddings, path: Path, relations: bool, overwrite: bool) -> int:
    ending = path.suffix.lower()
    if ending not in (".parquet", *SEPARATORS):
        raise KbqaError(f"{path} should end in .parquet, .csv or .tsv.")
    if path.exists() and not overwrite:
        raise KbqaError(f"{path} exists. Choose another name, or pass --overwrite.")
    if relations:
        labels = {
            "id": pa.array(graph.relation_ids),
            "name": pa.array(names[0] for names in graph.relation_names),
        }
        vectors = embeddings.relation_rows[::2, embeddings.relation_alignment]
    else:
        labels = {"id": graph.entity_ids, "name": graph.entity_names}
        vectors = embeddings.entity_rows[:, embeddings.entity_alignment]
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    try:
        if ending == ".parquet":
            lists = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
            pyarrow.parquet.write_table(pa.table(labels | {"vector": lists}), draft, use_dictionary=False)
        else:
            # A leading apostrophe keeps a spreadsheet from running a name as a formula.
            safe = {
                title: pc.replace_substring_regex(text, r"^(\s*[=+\-@])", r"'\1")
                for title, text in labels.items()
            }
            numbers = {f"v{index}": column for index, column in enumerate(np.ascontiguousarray(vectors.T))}
            pyarrow.csv.write_csv(
                pa.table(safe | numbers), draft, pyarrow.csv.WriteOptions(delimiter=SEPARATORS[ending])
            )
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return len(vectors)
