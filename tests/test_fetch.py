import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import pytest

from tailfold.compute.files import write_json
from tailfold.config.schema import Fetch
from tailfold.errors import TailfoldError
from tailfold.pipeline import fetch
from tailfold.pipeline.project import Paths

CONTENT = b"text,a\nhello,1\n"


@pytest.fixture
def published(tmp_path, monkeypatch):
    """The file on a loopback server, in a project that knows its address and checksum."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TAILFOLD_MIRROR", raising=False)
    file = tmp_path / "site/toy/rows.csv"
    file.parent.mkdir(parents=True)
    file.write_bytes(CONTENT)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=file.parent)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        checksums = {"rows.csv": hashlib.sha256(CONTENT).hexdigest()}
        write_json(fetch.CORPORA, {"toy": {"address": f"http://127.0.0.1:{server.server_port}/", "sha256": checksums}})
        yield file
        server.shutdown()


def fetched(**settings):
    fetch.run_fetch(Paths("toy"), SimpleNamespace(fetch=Fetch(**{"corpus": "toy", "train": "rows.csv", **settings})))
    return Path("work/toy/fetch/train/rows.csv").read_bytes()


def test_a_file_is_downloaded_once(published):
    assert fetched() == CONTENT
    published.unlink()
    assert fetched() == CONTENT


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("altered", [False, True])
def test_a_missing_or_altered_file_says_how_to_supply_it(published, monkeypatch, mirrored, altered):
    if mirrored:
        monkeypatch.setenv("TAILFOLD_MIRROR", "site")
    published.write_bytes(CONTENT[:-3]) if altered else published.unlink()
    cause = "checksum differs" if altered else "there is no" if mirrored else "HTTP 404"
    with pytest.raises(TailfoldError, match=f"{cause}.*save http.* as FOLDER/toy/rows.csv and set TAILFOLD_MIRROR"):
        fetched()
    assert not [path for path in Path(".tailfold").rglob("*") if path.is_file()]
    published.write_bytes(CONTENT)
    assert fetched() == CONTENT


@pytest.mark.usefixtures("published")
@pytest.mark.parametrize("path", ["site/toy/rows.csv", "data/../site/toy/rows.csv"])
def test_a_local_file_must_be_where_dvc_watches_it(path):
    with pytest.raises(TailfoldError, match="outside data/"):
        fetched(corpus=None, train=path)
