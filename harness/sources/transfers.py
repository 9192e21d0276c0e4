"""One HTTP download: retried, resumed after an interruption, and validated before it is stored."""

import re
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path, PurePosixPath

import requests
import urllib3

from harness import limits
from harness.errors import InputError
from harness.io.files import translate_write_errors, write_file
from harness.progress import log, show_progress_bar

TIMEOUT_SECONDS = 60
MAX_RETRY_AFTER_SECONDS = 120
_MAX_BACKOFF_SECONDS = 10
_BLOCK_BYTES = 1 << 16
_TRANSIENT_CLIENT_ERRORS = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.RANGE_NOT_SATISFIABLE)


class NotPublishedError(Exception):
    """The server responded with status 404 or 410."""


class DownloadError(InputError):
    """The transfer failed."""


class UnreachableError(DownloadError):
    """No request got a response."""


class Download:
    """A resumable download of `url` to `path`."""

    def __init__(self, url: str, path: Path, check_start: Callable[[bytes], None], validate: Callable[[Path], None]):
        """Initialize the download.

        `check_start` gets the first bytes of a response and `validate` the complete file. Both raise `InputError`.
        """
        self._url, self._path, self._check_start, self._validate = url, path, check_start, validate
        self._partial_path = path.with_name(f"{path.name}.part")
        self._version_path = path.with_name(f"{path.name}.stamp")
        self._working_path = path.with_name(f".{uuid.uuid4().hex}.part")
        self._version: str | None = None  # the ETag or date of the working file, if it can be resumed
        self._has_response = False

    def run_transfer(self, retry_count: int) -> None:
        """Download to `path`. It fails after `retry_count` retries in a row that bring no new bytes."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        # Renaming claims the partial file, so that two processes never append to one.
        with suppress(FileNotFoundError):
            version = self._version_path.read_text("utf-8")
            self._partial_path.replace(self._working_path)
            self._version = version
            self._version_path.unlink()
        try:
            self._transfer_with_retries(retry_count)
            self._working_path.replace(self._path)
        finally:
            if self._get_resume_offset() and self._version:
                self._working_path.replace(self._partial_path)
                write_file(self._version_path, self._version)
            self._working_path.unlink(missing_ok=True)

    def _get_resume_offset(self) -> int:
        return self._working_path.stat().st_size if self._version and self._working_path.exists() else 0

    def _transfer_with_retries(self, retry_count: int) -> None:
        failure_count, largest_offset = 0, self._get_resume_offset()
        while True:
            try:
                self._transfer_once()
                # A complete file that is invalid cannot be resumed.
                self._version = None
                self._validate(self._working_path)
                return
            except (requests.RequestException, urllib3.exceptions.HTTPError, InputError) as error:
                has_progress = self._get_resume_offset() > largest_offset
                largest_offset = max(largest_offset, self._get_resume_offset())
                failure_count = 1 if has_progress else failure_count + 1
                response = getattr(error, "response", None)
                if failure_count > retry_count or _is_permanent(response):
                    raise self._convert_error(error, response) from None
                if not has_progress:
                    time.sleep(self._get_delay(response, failure_count))

    def _convert_error(self, error: Exception, response: requests.Response | None) -> InputError:
        if isinstance(error, InputError):
            return error
        cause = type(error).__name__ if response is None else f"status {response.status_code}"
        return (DownloadError if self._has_response else UnreachableError)(f"download failed ({cause})")

    def _get_delay(self, response: requests.Response | None, failure_count: int) -> float:
        """Get the seconds to wait: those of the header Retry-After, up to a limit, or else a growing backoff."""
        delay: float = min(failure_count, _MAX_BACKOFF_SECONDS)
        if response is not None and (retry_after := response.headers.get("Retry-After")):
            with suppress(urllib3.exceptions.InvalidHeader):
                delay = min(urllib3.Retry().parse_retry_after(retry_after), MAX_RETRY_AFTER_SECONDS)
                log.info(f"{self._url}: status {response.status_code}; retrying in {delay:.0f} s")
        return delay

    def _transfer_once(self) -> None:
        offset, headers = self._get_resume_offset(), {"Accept-Encoding": "identity"}
        if offset and self._version:
            headers |= {"If-Range": self._version, "Range": f"bytes={offset}-"}
        with requests.get(self._url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
            self._has_response = True
            if response.status_code in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
                raise NotPublishedError
            if response.status_code == HTTPStatus.RANGE_NOT_SATISFIABLE:
                self._version = None
            response.raise_for_status()
            size = int(length) if (length := response.headers.get("Content-Length", "")).isdecimal() else 0
            is_resumed = response.status_code == HTTPStatus.PARTIAL_CONTENT
            if is_resumed and not re.match(rf"bytes {offset}-", response.headers.get("Content-Range", "")):
                self._version = None
                raise InputError(f"the site sent the range {response.headers.get('Content-Range')}, not from {offset}")
            # `read1` returns the bytes that have arrived, so an interruption loses none of them.
            block = response.raw.read1(_BLOCK_BYTES, decode_content=True)
            if not is_resumed:
                # An error page must not replace the partial file.
                self._check_start(block)
                self._version = _get_version(response)
            with (
                translate_write_errors(self._path, self._working_path),
                self._working_path.open("ab" if is_resumed else "wb") as file,
                show_progress_bar(f"{PurePosixPath(self._url).name} (MB)", size / 1e6 or None) as advance,
            ):
                while block:
                    file.write(block)
                    limits.ARCHIVE_BYTES.check_value(max(size, file.tell()))
                    advance(len(block) / 1e6)
                    block = response.raw.read1(_BLOCK_BYTES, decode_content=True)


def _get_version(response: requests.Response) -> str | None:
    """Get the value for If-Range, which takes no weak ETag. Offsets into an encoded body would not be the file's."""
    if response.headers.get("Content-Encoding", "identity") != "identity":
        return None
    etag = response.headers.get("ETag", "")
    return etag if etag and not etag.startswith("W/") else response.headers.get("Last-Modified")


def _is_permanent(response: requests.Response | None) -> bool:
    status = 0 if response is None else response.status_code
    return 400 <= status < 500 and status not in _TRANSIENT_CLIENT_ERRORS
