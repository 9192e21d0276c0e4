import hashlib
import random
import time
from email.utils import formatdate
from unittest.mock import Mock

import pytest
import requests

from harness.errors import InputError
from harness.io.casp_tables import read_results
from harness.sources.downloads import Site
from tests.support.data import build_tarball
from tests.support.server import serve_files

ARCHIVE = build_tarball({"a": bytes(range(256)) * 40})


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with serve_files({"x/a.tar.gz": ARCHIVE, "x/": b'<html><a href="../">up</a><a href="a.tar.gz">a</a>'}) as server:
        yield server


@pytest.mark.parametrize("fault", ["truncated", "truncated without length", "error page", 503])
def test_a_failed_transfer_is_retried_and_never_cached(site, fault, user_cache):
    site.faults["x/a.tar.gz"] = [fault] * 3
    with pytest.raises(InputError, match=r"a\.tar\.gz"):
        Site(site.address, retries=1).get_file("x/a.tar.gz")
    assert not [path for path in user_cache.rglob("*") if path.is_file()]
    assert Site(site.address, retries=1).get_file("x/a.tar.gz").path.read_bytes() == ARCHIVE
    Site(site.address).get_file("x/a.tar.gz")
    assert site.requests["x/a.tar.gz"] == 4


def test_a_missing_file_is_requested_once(site):
    assert Site(site.address).get_file("x/b.txt") is None
    assert site.requests["x/b.txt"] == 1


def test_checksums(site):
    with pytest.raises(InputError, match="hash"):
        Site(site.address, checksums={"x/a.tar.gz": "sha256:" + "0" * 64}, retries=0).get_file("x/a.tar.gz")
    checksums = {"x/a.tar.gz": f"sha256:{hashlib.sha256(ARCHIVE).hexdigest()}"}
    assert Site(site.address, checksums=checksums).get_file("x/a.tar.gz").path.read_bytes() == ARCHIVE


def test_a_failed_refresh_keeps_the_earlier_download(site):
    cached_file = Site(site.address).get_file("x/a.tar.gz")
    site.faults["x/a.tar.gz"] = [503]
    with pytest.raises(InputError):
        Site(site.address, refresh=True, retries=0).get_file("x/a.tar.gz")
    assert cached_file.path.read_bytes() == ARCHIVE
    site.files["x/a.tar.gz"] = updated_archive = build_tarball({"b": b"new"})
    assert Site(site.address, refresh=True).get_file("x/a.tar.gz").path.read_bytes() == updated_archive


def test_listing(site):
    assert Site(site.address).list_directory("x") == ["x/a.tar.gz"]


@pytest.mark.parametrize("is_replaced", [False, True])
def test_an_interrupted_download_resumes_unless_the_file_changed(site, is_replaced):
    site.supports_resume, site.faults["big.tar.gz"] = True, ["truncated"]
    site.files["big.tar.gz"] = build_tarball({"a": random.Random(0).randbytes(600_000)})
    with pytest.raises(InputError):
        Site(site.address, retries=0).get_file("big.tar.gz")
    if is_replaced:
        site.files["big.tar.gz"] = build_tarball({"a": random.Random(1).randbytes(600_000)})
    downloaded_file = Site(site.address).get_file("big.tar.gz")
    assert downloaded_file.path.read_bytes() == site.files["big.tar.gz"]
    assert site.offsets[-1] == 0 if is_replaced else site.offsets[-1] > 200_000
    assert list(downloaded_file.path.parent.iterdir()) == [downloaded_file.path]


ERROR_PAGES = [
    b"",
    b"\xef\xbb\xbf<!-- proxy --><div>Sign in</div>",
    b'<?xml version="1.0"?><Error><Code>SlowDown</Code></Error>',
    b'{"message": "quota"}',
    b"503 Service Unavailable\n",
]


@pytest.mark.parametrize("page", [*ERROR_PAGES, b"We will be back soon\n"])
def test_an_error_page_with_status_200_is_never_cached(site, page, user_cache):
    site.files["t.txt"], site.faults["t.txt"] = b"# Model GDT_TS\n1 a 50\n", [page]
    validate = None if page in ERROR_PAGES else read_results
    with pytest.raises(InputError, match=r"t\.txt"):
        Site(site.address, retries=0).get_file("t.txt", validate)
    assert not [path for path in user_cache.rglob("*") if path.is_file()]
    assert read_results(Site(site.address).get_file("t.txt", validate)) == {"a": {"gdt_ts": 0.5}}


def test_an_error_page_instead_of_a_web_page_is_never_cached(site):
    site.files["groups.cgi"] = b"<html><tr><td>Yang<td>003"
    site.faults = {"groups.cgi": [b"<html><title>Site maintenance</title>"], "x/": [b"<html>Back soon</html>"]}
    assert Site(site.address).get_file("groups.cgi").path.read_bytes() == site.files["groups.cgi"]
    assert Site(site.address).list_directory("x") == ["x/a.tar.gz"]


def test_an_error_page_that_is_in_the_cache_is_replaced(site):
    Site(site.address).get_file("x/a.tar.gz").path.write_bytes(b"<html>Busy</html>")
    assert Site(site.address).get_file("x/a.tar.gz").path.read_bytes() == ARCHIVE


@pytest.mark.parametrize("fault", [503, "error page"])
def test_a_server_error_keeps_the_partial_file(site, fault):
    site.supports_resume, site.faults["x/a.tar.gz"] = True, ["truncated", fault]
    for _ in range(2):
        with pytest.raises(InputError):
            Site(site.address, retries=0).get_file("x/a.tar.gz")
    assert Site(site.address).get_file("x/a.tar.gz").path.read_bytes() == ARCHIVE
    assert site.offsets[-1] == len(ARCHIVE) // 2


def test_retries_are_exhausted_only_without_progress(site):
    site.faults["x/a.tar.gz"] = ["truncated"] * 7
    with pytest.raises(InputError):
        Site(site.address, retries=1).get_file("x/a.tar.gz")
    site.supports_resume = True
    assert Site(site.address, retries=1).get_file("x/a.tar.gz").path.read_bytes() == ARCHIVE
    assert site.requests["x/a.tar.gz"] == 8


def test_retry_after_is_honoured_up_to_a_limit(site, monkeypatch):
    delays = []
    monkeypatch.setattr("time.sleep", delays.append)
    date = formatdate(time.time() + 60, usegmt=True)
    site.faults["x/a.tar.gz"] = [(429, "7"), (503, date), (503, "86400"), (503, "soon")]
    assert Site(site.address, retries=4).get_file("x/a.tar.gz").path.read_bytes() == ARCHIVE
    assert delays == [7, pytest.approx(50, abs=10), 120, 4]


def test_a_cached_404_is_used_only_while_the_site_is_unreachable(site, monkeypatch):
    assert Site(site.address).get_file("late.txt") is None
    site.faults["late.txt"] = [503]
    with pytest.raises(InputError, match="status 503"):
        Site(site.address, retries=0).get_file("late.txt")
    monkeypatch.setattr("requests.get", Mock(side_effect=requests.ConnectionError))
    assert Site(site.address).get_file("late.txt") is None
    with pytest.raises(InputError, match="download failed"):
        Site(site.address).get_file("other.txt")
