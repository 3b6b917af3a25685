"""Arrays and graphs on disk, in forms that open as memory maps."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

Record = TypeVar("Record")


def save_columns(record: Any, folder: Path) -> None:
    """Write a dataclass: NumPy fields as `.npy`, Arrow fields as `.arrow`, the rest as `.json`."""
    folder.mkdir(parents=True, exist_ok=True)
    for field in fields(record):
        value = getattr(record, field.name)
        if isinstance(value, np.ndarray):
            np.save(folder / f"{field.name}.npy", value, allow_pickle=False)
        elif isinstance(value, pa.Array):
            batch = pa.record_batch([value], names=[field.name])
            with pa.ipc.new_file(str(folder / f"{field.name}.arrow"), batch.schema) as file:
                file.write_batch(batch)
        else:
            (folder / f"{field.name}.json").write_text(json.dumps(value), encoding="utf-8")


def load_columns(kind: type[Record], folder: Path) -> Record:
    values = {}
    for path in folder.iterdir():
        if path.suffix == ".npy":
            # A plain view, because indexing the memmap subclass is several times slower.
            values[path.stem] = np.asarray(np.load(path, mmap_mode="r"))
        elif path.suffix == ".arrow":
            values[path.stem] = pa.ipc.open_file(pa.memory_map(str(path))).get_batch(0).column(0)
        elif path.suffix == ".json":
            values[path.stem] = json.loads(path.read_bytes())
    return kind(**{field.name: values[field.name] for field in fields(kind)})  # type: ignore[arg-type]
