"""Public data sets, fetched once into a cache."""

import bz2
import hashlib
import os
import shutil
import tarfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock

from kbqa_data.errors import KbqaError
from kbqa_data.files import BLOCK
from kbqa_data.progress import progress

TIMEOUT_SECONDS = 60
LARGEST_MEMBER = 8 << 30


@dataclass(frozen=True)
class Download:
    name: str
    addresses: tuple[str, ...]
    """Tried in order."""
    sha256: str | None
    """Where none is published, a compressed file's own checksums stand in."""
    members: dict[str, str | None] = field(default_factory=dict)
    """Of an archive, the files to take from its top folder, each with its SHA-256 if known."""


@dataclass(frozen=True)
class KnownSet:
    folder: str
    downloads: tuple[Download, ...]
    freebase: str = "FB2M"


def _simplequestions(freebase: str) -> KnownSet:
    mirror = "https://git.uwaterloo.ca/jimmylin/BuboQA-data/raw/master/"
    members = [f"annotated_fb_data_{split}.txt" for split in ("train", "valid", "test")]
    archive = Download(
        "SimpleQuestions_v2.tgz",
        (
            "https://www.dropbox.com/s/tohrsllcfy7rch4/SimpleQuestions_v2.tgz?dl=1",
            f"{mirror}SimpleQuestions_v2.tgz",
        ),
        "58f65630895de4f9712eeb33458ca20538972436fd48bf5913df4765e6788bf5",
        dict.fromkeys([*members, f"freebase-subsets/freebase-{freebase}.txt"]),
    )
    names = Download("FB5M.name.txt.bz2", (f"{mirror}FB5M.name.txt.bz2",), None)
    return KnownSet("simplequestions", (archive, names), freebase)


def _link_set(folder: str, remote: str, **checksums: str) -> KnownSet:
    root = f"https://raw.githubusercontent.com/villmow/datasets_knowledge_embedding/master/{remote}"
    files = (
        Download(f"{split}.txt", (f"{root}/{split}.txt",), sha256) for split, sha256 in checksums.items()
    )
    return KnownSet(folder, tuple(files))


_WN18 = Download(
    "wordnet-mlj12.tar.gz",
    ("https://everest.hds.utc.fr/lib/exe/fetch.php?media=en:wordnet-mlj12.tar.gz",),
    None,
    {
        "wordnet-mlj12-train.txt": "24c9b02dc57d3ae8ca8467ce355995edee7be8eddc3bd070ee34d3c6fc3c95eb",
        "wordnet-mlj12-valid.txt": "13347bfb5e17d1cae003e0bfe29b4716d3ab748e8cfb6af997138d37da3a51dc",
        "wordnet-mlj12-test.txt": "d22c19d176d4ba6a6f0d0c6bfce39ab3c16e3b20e1df6f9efe0d9ed86542fa10",
    },
)
KNOWN = {
    "simplequestions": _simplequestions("FB2M"),
    "simplequestions-fb5m": _simplequestions("FB5M"),
    "fb15k-237": _link_set(
        "fb15k-237",
        "FB15k-237",
        train="61099230e4439f90885ca9767739e31e8e32f54736fa1c35952b27997bc7c08a",
        valid="749cbe9d923bac7b9354da5614ecfed2e0220256d442c3e04a6b303db1f273d9",
        test="e2e35e8e6113de220140b6f44dc71a5207b0fc6872d575e874aefe13259b655b",
    ),
    "wn18rr": _link_set(
        "wn18rr",
        "WN18RR/original",
        train="038612e783c215ee5f3ca9fbfca27b8d0739be1028fe4ee7c174aecf0b83d5df",
        valid="453ce7202afa58094a04d2b1560ee2b02660f1c260b32ce6651c8ccedd1028ab",
        test="0383bceaaa1096cf3c03ec021ed0048068e2355dbfc0239b292cefdac821cec5",
    ),
    "fb15k": _link_set(
        "fb15k",
        "FB15K",
        train="f9cdfd2685f6483bd3a499d433919b15d62f0715c6cf18b2ca30c2aa5c47a704",
        valid="471929cde9cf74b1caa8348c2b601c8010d6b2f2a56bae49b4ebfd14c9bce855",
        test="5b60b4de325482c3368e22d0b7452d465b09a610fea0ce3768d8b1e8b5a7e42a",
    ),
    "wn18": KnownSet("wn18", (_WN18,)),
}


def cache_folder() -> Path:
    import pooch

    return Path(os.environ.get("KBQA_CACHE") or pooch.os_cache("kbqa")).expanduser()


def fetch(known: KnownSet) -> Path:
    """The data set's folder. A file appears in it only when it is whole and checked."""
    folder = cache_folder() / known.folder
    for download in known.downloads:
        if all((folder / name).is_file() for name in download.members or [download.name]):
            continue
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / ".lock"):
                _fetch_one(download, folder)
        except OSError as error:
            raise KbqaError(
                f"Cannot write to {folder}: {error}. Set KBQA_CACHE to another folder."
            ) from error
    return folder


def _fetch_one(download: Download, folder: Path) -> None:
    import pooch

    def downloader(address: str, draft: str, _: Any) -> None:
        with progress(download.name, total=1, unit="B", unit_scale=True) as bar:
            pooch.HTTPDownloader(bar, chunk_size=1 << 16, timeout=TIMEOUT_SECONDS)(address, draft, None)
        if download.name.endswith(".bz2"):
            with bz2.open(draft) as content:
                while content.read(BLOCK):
                    pass

    pooch.get_logger().setLevel("WARNING")
    failures = []
    for address in download.addresses:
        store = pooch.create(
            folder, "", registry={download.name: download.sha256}, urls={download.name: address}
        )
        try:
            file = Path(store.fetch(download.name, downloader=downloader))
            if download.members:
                _unpack(file, download.members)
            return
        except (OSError, ValueError, EOFError, tarfile.TarError) as error:
            failures.append(f"{address}: {error}")
    raise KbqaError(
        f"Could not download {download.name}, or it was cut off or not the expected file "
        f"({'; '.join(failures)}). Try again, or fetch it another way and put it in {folder}."
    )


def _unpack(archive: Path, members: dict[str, str | None]) -> None:
    """Take the listed files only, so that no path in the archive decides where anything is written."""
    missing, draft = set(members), archive.with_name(".unpacking")
    try:
        with (
            tarfile.open(archive, "r|*") as tar,
            progress(f"unpack {archive.name}", total=len(members)) as bar,
        ):
            for member in tar:
                name = member.name.removeprefix("./").partition("/")[2]
                if name not in missing or not member.isfile() or member.size > LARGEST_MEMBER:
                    continue
                with draft.open("w+b") as file:
                    shutil.copyfileobj(tar.extractfile(member), file, BLOCK)  # type: ignore[arg-type]
                    file.seek(0)
                    if members[name] and members[name] != hashlib.file_digest(file, "sha256").hexdigest():
                        raise ValueError(f"{name} has the wrong checksum")
                (archive.parent / name).parent.mkdir(exist_ok=True)
                draft.replace(archive.parent / name)
                missing.remove(name)
                bar.update()
        if missing:
            raise ValueError(f"the archive lacks {min(missing)}")
    except (ValueError, EOFError, tarfile.TarError):
        archive.unlink()  # Or the next attempt would take it from the cache.
        raise
    finally:
        draft.unlink(missing_ok=True)
