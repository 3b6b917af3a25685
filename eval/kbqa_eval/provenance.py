"""Where a result came from, and the refusal to mix results from different places."""

import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from kbqa.network import usable_cores
from kbqa_data.errors import KbqaError
from kbqa_data.folders import write_atomically

_LIBRARIES = ("torch", "transformers", "onnxruntime", "numpy")
_IDENTITY = "identity.json"


def environment() -> dict[str, Any]:
    versions = {name: version(name) for name in _LIBRARIES}
    return {
        "python": platform.python_version(),
        **versions,
        "machine": platform.machine(),
        "threads": usable_cores(),
    }


def label_of(sources: Any) -> str:
    """What to call a data set in a report: its files' names, without their folders."""
    listed = sources if isinstance(sources, list) else [sources]
    return ", ".join(
        dict.fromkeys(Path(source).name if isinstance(source, str | Path) else "a table" for source in listed)
    )


def claim(output: Path, identity: dict[str, Any]) -> None:
    """Make `output` the folder of the experiment with this identity, unless it is already another's."""
    record = output / _IDENTITY
    if record.exists():
        earlier = json.loads(record.read_bytes())
        if differing := [name for name in identity if earlier.get(name) != identity[name]]:
            what = " and ".join(differing).replace("_", " ")
            raise KbqaError(f"{output} holds results with other {what}. Choose another folder, or delete it.")
    elif output.exists() and any(not path.name.startswith(".") for path in output.iterdir()):
        raise KbqaError(f"{output} holds other files. Choose a new or empty folder.")
    else:
        output.mkdir(parents=True, exist_ok=True)
        write_atomically(record, json.dumps(identity, indent=1).encode())
