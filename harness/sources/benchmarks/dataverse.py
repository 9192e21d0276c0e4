"""Archives of a data set in a Dataverse installation, through its native and data access APIs."""

import re
from pathlib import Path
from urllib.parse import quote

import msgspec

from harness.errors import InputError, format_name_list
from harness.io.files import DiskFile, is_archive, read_bytes
from harness.progress import log
from harness.sources.benchmarks.directories import extract_once
from harness.sources.downloads import NamedDownload, Site


class _Checksum(msgspec.Struct):
    type: str  # such as MD5 or SHA-1
    value: str


class _DataFile(msgspec.Struct):
    id: int
    filename: str
    filesize: int
    checksum: _Checksum


class _FileMetadata(msgspec.Struct, rename="camel"):
    data_file: _DataFile


class _Version(msgspec.Struct):
    files: list[_FileMetadata]


class _Dataset(msgspec.Struct, rename="camel"):
    latest_version: _Version


class _Response(msgspec.Struct):
    data: _Dataset


def fetch_dataverse_archive(server_url: str, doi: str, stem: str, refresh: bool) -> Path:
    """Get the directory of the extracted archive named `stem`, as STEM.tar.gz, in the latest version of `doi`.

    The list of files is cached, so the version stays the same until `refresh` is true.
    """
    listing_path = f"api/datasets/:persistentId/?persistentId={quote(doi, safe=':/')}"
    files = _read_files(Site(server_url, refresh=refresh).require_file(listing_path, _read_files))
    archives = {file.filename: file for file in files if is_archive(file.filename)}
    archive = next((file for name, file in archives.items() if name.startswith(f"{stem}.")), None)
    if archive is None:
        raise InputError(f"{doi} has no archive of {stem}; its archives are {format_name_list(sorted(archives), 12)}")
    checksum = f"{archive.checksum.type.replace('-', '')}:{archive.checksum.value}".lower()
    if not re.fullmatch(r"[a-z\d]+:[\da-f]+", checksum):
        raise InputError(f"{doi}: the checksum of {archive.filename} is {checksum!r}; expected hexadecimal digits")

    def download_archive() -> DiskFile:
        log.info(f"{doi}: downloading {archive.filename}, {archive.filesize / 1e6:,.1f} MB")
        path = f"api/access/datafile/{archive.id}"
        return NamedDownload(Site(server_url, checksums={path: checksum}).require_file(path).path, archive.filename)

    return extract_once(checksum, download_archive)


def _read_files(file: DiskFile) -> list[_DataFile]:
    try:
        response = msgspec.json.decode(read_bytes(file), type=_Response)
    except msgspec.DecodeError as error:
        raise InputError(f"not Dataverse's description of a data set ({error})") from None
    return [metadata.data_file for metadata in response.data.latest_version.files]
