import bz2
import gzip
import hashlib
import io
import tarfile
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from kbqa_data import KbqaError, read_dataset, read_questions
from kbqa_data.downloads import KNOWN

A, B, C = (f"www.freebase.com/m/0{letter}" for letter in "abc")
BORN = "www.freebase.com/people/person/place_of_birth"
NAMES = bz2.compress(
    b'<fb:m.0a>\t<fb:common.topic.alias>\t"al"\t.\n<fb:m.0a>\t<fb:type.object.name>\t"\\"weird\\" al"\t.\n'
    b'<fb:m.0b>\t<fb:type.object.name>\t"downey"\t.\n<fb:m.0z>\t<fb:type.object.name>\t"other"\t.\n'
)


def archive(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content.encode()))
    return out.getvalue()


ARCHIVE = archive(
    {
        f"SimpleQuestions_v2/annotated_fb_data_{s}.txt": f"{A}\t{BORN}\t{B}\t{s}?\n"
        for s in ("train", "valid", "test")
    }
    | {
        "SimpleQuestions_v2/freebase-subsets/freebase-FB2M.txt": f"{A}\t{BORN}\t{B} {C}\n",
        "SimpleQuestions_v2/freebase-subsets/freebase-FB5M.txt": f"{A}\t{BORN}\t{B} {C} {A}\n",
        "SimpleQuestions_v2/../../escaped.txt": "no",
    }
)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        status, body, cut = self.server.pages.get(self.path, (404, b"", 0))
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) - cut])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Every known data set is redirected to this loopback server, with a second address as a mirror."""
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.requests = []
    server.pages = {"/SimpleQuestions_v2.tgz": (200, ARCHIVE, 0), "/FB5M.name.txt.bz2": (200, NAMES, 0)}
    root = f"http://127.0.0.1:{server.server_port}"
    checksums = {"SimpleQuestions_v2.tgz": hashlib.sha256(ARCHIVE).hexdigest()}
    for name, known in KNOWN.items():
        downloads = tuple(
            replace(
                d,
                addresses=(f"{root}/{d.name}", f"{root}/mirror/{d.name}"),
                sha256=checksums.get(d.name, d.sha256),
            )
            for d in known.downloads
        )
        monkeypatch.setitem(KNOWN, name, replace(known, downloads=downloads))
    monkeypatch.setenv("KBQA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield server
    server.shutdown()
    server.server_close()


def test_official_layout_is_fetched_once(server, names, tmp_path):
    dataset = read_dataset("simplequestions")
    assert names(dataset) == {A: ['"weird" al', "al"], B: ["downey"], C: [""]}
    assert len(dataset.graph.facts) == 2
    assert len(read_dataset("SimpleQuestions-FB5M").graph.facts) == 3
    assert read_questions("simplequestions", "valid")[0]["question"] == "valid?"
    assert len(server.requests) == 2
    assert not list(tmp_path.rglob("escaped.txt"))


@pytest.mark.parametrize("file", ["SimpleQuestions_v2.tgz", "FB5M.name.txt.bz2"])
@pytest.mark.parametrize("fault", ["cut off", "short", "error page", "error status"])
def test_a_bad_download_is_not_kept(server, tmp_path, file, fault):
    good = server.pages[f"/{file}"]
    server.pages[f"/{file}"] = {
        "cut off": (200, good[1], 20),
        "short": (200, good[1][:-20], 0),
        "error page": (200, b"<html>Sign in</html>", 0),
        "error status": (503, b"", 0),
    }[fault]
    with pytest.raises(KbqaError, match=f"Could not download {file}"):
        read_dataset("simplequestions")
    assert not list(tmp_path.rglob(file))
    server.pages[f"/mirror/{file}"] = good
    assert len(read_dataset("simplequestions").graph.facts) == 2


def test_checksums_are_those_of_the_standard_splits(server, shared_data):
    def content(folder, split):
        return gzip.decompress((shared_data / folder / f"{split}.txt.gz").read_bytes())

    for split in ("train", "valid", "test"):
        server.pages[f"/{split}.txt"] = (200, content("wn18rr", split), 0)
    assert len(read_dataset("wn18rr").splits["test"]) == 3134


def test_an_archive_with_other_content_is_refused(server, tmp_path):
    server.pages["/wordnet-mlj12.tar.gz"] = (200, archive({"top/wordnet-mlj12-train.txt": "a\tr\tb\n"}), 0)
    with pytest.raises(KbqaError, match="wrong checksum"):
        read_dataset("wn18")
    assert not list(tmp_path.rglob("wordnet*"))
