"""From what a user typed to the files that it stands for."""

from pathlib import Path

from kbqa_data.errors import KbqaError
from kbqa_data.layout import Layout, find_layout

SAMPLE = Path(__file__).parent / "sample"


def locate(source: str | Path) -> Path | Layout:
    path = Path(source).expanduser()
    if path.exists():
        return find_layout(path) if path.is_dir() else path
    if str(source) == "sample":
        return find_layout(SAMPLE)
    raise KbqaError(f"{source} does not exist. Check the path.")
