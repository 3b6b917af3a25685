"""Folders that change all at once: immutable parts behind a manifest that is swapped atomically."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from kbqa_data.errors import KbqaError

MANIFEST = "kbqa.json"
LOCK = ".kbqa-lock"
PART_PREFIX = "part-"
WORK = "unfinished"
LOCK_WAIT_SECONDS = 30


def kind_of(path: Path) -> str | None:
    """What the manifest in `path` says that it holds, or None where there is no readable one."""
    try:
        return json.loads((path / MANIFEST).read_bytes())["kind"]
    except (OSError, ValueError, KeyError, TypeError):
        return None


def write_atomically(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.draft")
    draft.write_bytes(content)
    _sync(draft)
    draft.replace(path)
    _sync(path.parent)


def _sync(path: Path) -> None:
    if os.name == "nt":  # Windows cannot flush through a read-only descriptor.
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@dataclass(frozen=True)
class Manifest:
    parts: dict[str, Path]
    details: dict[str, Any]


@dataclass(frozen=True)
class Folder:
    """A model or an embedding run on disk. Readers see the state before a write or after it, never a mix."""

    path: Path
    kind: str
    version: int

    def read(self) -> Manifest:
        """The current manifest, once every file that it lists is there at its full size."""
        if not (self.path / MANIFEST).is_file():
            if (self.path / WORK).is_dir():
                raise KbqaError(f"{self.path} is unfinished. Run the command that began it again to resume.")
            raise KbqaError(f"{self.path} is not a kbqa {self.kind}: it has no {MANIFEST}. Check the path.")
        try:
            stored = json.loads((self.path / MANIFEST).read_bytes())
            self._check_format(stored["kind"], stored["format_version"])
            for name, size in stored["files"].items():
                if (self.path / name).stat().st_size != size:
                    raise ValueError(f"{name} should have {size} bytes")
            return Manifest(
                {role: self.path / name for role, name in stored["parts"].items()}, stored["details"]
            )
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise self.damaged(error) from error

    def stamp(self) -> tuple[int, int] | None:
        """Changes whenever a write is published."""
        try:
            status = (self.path / MANIFEST).stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns

    def damaged(self, cause: Exception) -> KbqaError:
        return KbqaError(f"The {self.kind} in {self.path} is damaged ({cause}). Restore it or make it again.")

    def _check_format(self, kind: str, version: int) -> None:
        if kind != self.kind:
            raise KbqaError(f"{self.path} holds a kbqa {kind}, not a {self.kind}. Choose another folder.")
        if version > self.version:
            raise KbqaError(
                f"{self.path} has format version {version}, newer than the {self.version} "
                "that this kbqa reads. Upgrade kbqa."
            )

    def check_writable(self) -> None:
        """Refuse a path that holds anything but a folder of this kind, finished or not."""
        if not self.path.exists():
            return
        kind = kind_of(self.path)
        if self.path.is_dir() and kind is None:
            begun = (self.path / LOCK).exists()
            if begun or not any(self.path.iterdir()):
                return
        if kind != self.kind:
            raise KbqaError(
                f"{self.path} exists and is not a kbqa {self.kind}. Choose a new or empty folder."
            )

    @contextmanager
    def writing(self) -> Iterator["Writer"]:
        """Exclusive access. Parts that were never published are deleted on the way out."""
        self.check_writable()
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / LOCK, timeout=LOCK_WAIT_SECONDS)
        try:
            lock.acquire()
        except Timeout as error:
            raise KbqaError(f"Another process is writing to {self.path}. Wait for it to finish.") from error
        writer = Writer(self)
        try:
            yield writer
        finally:
            writer.discard_unpublished()
            lock.release()
            (self.path / LOCK).touch()  # It marks the folder as ours until the first manifest does.


class Writer:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._drafts: set[Path] = set()

    def work(self, fingerprint: str) -> Path:
        """Room for checkpoints. It survives an interruption, and is emptied when the job differs."""
        room = self._folder.path / WORK / fingerprint
        if not room.exists():
            shutil.rmtree(room.parent, ignore_errors=True)
            room.mkdir(parents=True)
        return room

    def new_part(self) -> Path:
        part = Path(tempfile.mkdtemp(prefix=PART_PREFIX, dir=self._folder.path))
        part.chmod(self._folder.path.stat().st_mode)
        self._drafts.add(part)
        return part

    def adopt(self, folder: Path) -> Path:
        """Move a finished folder from the work room into a new part."""
        part = self.new_part()
        part.rmdir()
        return folder.rename(part)

    def publish(self, parts: dict[str, Path], details: dict[str, Any]) -> None:
        """Make `parts` the folder's content, and delete the parts that they replace."""
        root = self._folder.path
        files = sorted(file for part in parts.values() for file in part.rglob("*") if file.is_file())
        for path in [*files, *parts.values()]:
            _sync(path)
        manifest = {
            "kind": self._folder.kind,
            "format_version": self._folder.version,
            "parts": {role: part.name for role, part in parts.items()},
            "files": {file.relative_to(root).as_posix(): file.stat().st_size for file in files},
            "details": details,
        }
        content = json.dumps(manifest, indent=1).encode()
        self._drafts.clear()  # From here on an interruption must not delete what the manifest may name.
        write_atomically(root / MANIFEST, content)
        kept = {part.name for part in parts.values()}
        for part in root.glob(f"{PART_PREFIX}*"):
            if part.name not in kept:
                shutil.rmtree(part, ignore_errors=True)

    def clear_work(self) -> None:
        shutil.rmtree(self._folder.path / WORK, ignore_errors=True)

    def discard_unpublished(self) -> None:
        for part in self._drafts:
            shutil.rmtree(part, ignore_errors=True)
