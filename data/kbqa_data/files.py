"""Bytes and text from a file, compressed or not."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from kbqa_data.errors import KbqaError
from kbqa_data.progress import progress

BLOCK = 33 << 20
"""From 32 MB up, freeing a block returns its memory to the system."""
EXPANSION_ALLOWANCE = 128 << 20
EXPANSION_RATIO = 200


def _zip_member(raw: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(raw)
    members = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
    if len(members) != 1:
        raise KbqaError(f"{raw.name} holds {len(members)} files. Unpack it and give the folder.")
    return archive.open(members[0])


DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda raw: pa.CompressedInputStream(raw, "zstd"),
    ".zip": _zip_member,
}


def plain_name(path: Path) -> Path:
    """The file's name in lower case, without the ending of its compression."""
    name = Path(path.name.lower())
    return Path(name.stem) if name.suffix in DECOMPRESSORS else name


def check_expansion(path: Path, expanded: int) -> None:
    limit = max(EXPANSION_ALLOWANCE, EXPANSION_RATIO * path.stat().st_size)
    if expanded > limit:
        raise KbqaError(
            f"{path} expands past the limit of {limit >> 20} MB ({EXPANSION_RATIO} times its size, and at "
            f"least {EXPANSION_ALLOWANCE >> 20} MB). If you trust it, unpack it or save it as CSV first."
        )


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Callable[[int], None]]]:
    """The decompressed stream, and a function to call with the size of each piece read from it."""
    decompress = DECOMPRESSORS.get(path.suffix.lower())
    expanded = 0
    try:
        size = path.stat().st_size
        with path.open("rb") as raw, progress(path.name, total=size, unit="B", unit_scale=True) as bar:

            def count(piece: int) -> None:
                nonlocal expanded
                expanded += piece
                if decompress:
                    check_expansion(path, expanded)
                bar.update(raw.tell() - bar.n if decompress else piece)

            yield decompress(raw) if decompress else raw, count
    except FileNotFoundError as error:
        raise KbqaError(f"{path} does not exist. Check the path.") from error
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 20]
        raise KbqaError(f"{path} is not UTF-8 text (near {near!r}). Save it as UTF-8.") from error
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise KbqaError(
            f"{path} cannot be read: {error}. Check that it is a whole, readable file."
        ) from error


def read_bytes(path: Path) -> bytes:
    content = io.BytesIO()
    with _opened(path) as (stream, count):
        while piece := stream.read(BLOCK):
            count(content.write(piece))
    return content.getvalue()


def read_blocks(path: Path) -> list[str]:
    """The text in blocks of whole lines, each line ending in a line feed."""
    blocks: list[str] = []
    unfinished: list[str] = []
    with _opened(path) as (stream, count), io.TextIOWrapper(stream, encoding="utf-8-sig") as text:
        while piece := text.read(BLOCK):
            count(len(piece))
            if "\0" in piece:
                raise KbqaError(f"{path} is not UTF-8 text (it holds zero bytes). Save it as UTF-8.")
            lines, end, rest = piece.rpartition("\n")
            if end:
                blocks.append("".join([*unfinished, lines, end]))
                unfinished = []
            unfinished.append(rest)
    if any(unfinished):
        blocks.append("".join([*unfinished, "\n"]))
    if all(block.isspace() for block in blocks):
        raise KbqaError(f"{path} is empty. Check the path, or export it again.")
    return blocks
