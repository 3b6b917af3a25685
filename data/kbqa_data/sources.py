"""From what a user typed to the files that it stands for."""

from pathlib import Path

from kbqa_data.downloads import KNOWN, fetch
from kbqa_data.errors import KbqaError
from kbqa_data.layout import Layout, find_layout

SAMPLE = Path(__file__).parent / "sample"


def locate(source: str | Path) -> Path | Layout:
    """A file, or the files of a folder or known data set. A path that exists wins over a name."""
    path, name = Path(source).expanduser(), str(source).lower()
    try:
        if name and path.exists():
            return find_layout(path) if path.is_dir() else path
    except OSError as error:
        raise KbqaError(f"{source} cannot be read: {error.strerror}. Check the path.") from error
    if name == "sample":
        return find_layout(SAMPLE)
    if name in KNOWN:
        return find_layout(fetch(KNOWN[name]), KNOWN[name].freebase)
    raise KbqaError(
        f"{source or 'An empty path'} does not exist. Check the path, or name a known data set: "
        f"sample, {', '.join(KNOWN)}."
    )
