"""A bundle as one file: a gzipped tar. Unpacking takes plain files only, and never a path from the archive."""

import gzip
import io
import tarfile
import tempfile
import zlib
from pathlib import Path, PurePosixPath

from edge_eyes.errors import ModelError
from edge_eyes.models.bundle import FILE_NAME_PATTERN, MAX_BUNDLE_BYTES, Bundle, load_bundle

MAX_MEMBERS = 100
MAX_ARCHIVE_BYTES = MAX_BUNDLE_BYTES + 2**20  # packed or not, with room for tar's headers


def pack(folder: Path) -> bytes:
    """The same files always give the same archive, with no owner or time in it."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path in sorted(folder.iterdir()):
            member, content = tarfile.TarInfo(path.name), path.read_bytes()
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return gzip.compress(buffer.getvalue(), mtime=0)


def unpack(content: bytes, scratch: Path) -> Bundle:
    """The files may lie at the top or in one folder. `scratch` is a folder to work in."""
    try:
        files = _plain_files(content)
    except (tarfile.TarError, OSError, EOFError, ValueError, RecursionError, zlib.error) as error:
        raise ModelError(f"the archive is damaged, or no .tar or .tar.gz: {error}") from error
    scratch.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        for name, data in files.items():
            Path(folder, name).write_bytes(data)
        try:
            return load_bundle(folder)
        except ModelError as error:
            raise ModelError(str(error).replace(f"{folder}/", "").replace(folder, "the archive")) from error


def _plain_files(content: bytes) -> dict[str, bytes]:
    too_large = ModelError(f"the archive unpacks to more than the {MAX_BUNDLE_BYTES // 2**20} MB that a bundle may be")
    if content.startswith(b"\x1f\x8b"):  # inflated here, since tarfile would read a huge header without limit
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_ARCHIVE_BYTES + 1)
    if len(content) > MAX_ARCHIVE_BYTES:
        raise too_large
    files, folders, room = {}, set(), MAX_BUNDLE_BYTES
    with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as archive:
        for count, member in enumerate(archive):
            path = PurePosixPath(member.name)
            if path.is_absolute() or ".." in path.parts:
                raise ModelError(f"the archive has a path that leads outside it: {member.name!r}")
            if not (member.isfile() or member.isdir()):
                raise ModelError(f"the archive has a link or special file: {member.name!r}")
            if count >= MAX_MEMBERS:
                raise ModelError(f"the archive has more than {MAX_MEMBERS} entries")
            if (room := room - member.size) < 0:
                raise too_large
            if FILE_NAME_PATTERN.fullmatch(path.name) and (file := archive.extractfile(member)):
                files[path.name] = file.read()
                folders.add(path.parent)
    if len(folders) > 1:
        raise ModelError("the archive has files in several folders, and a bundle is one")
    return files
