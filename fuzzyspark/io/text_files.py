"""The files of a source, opened as bytes or as text."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO, TextIOWrapper
from typing import IO, Any, TextIO

from fuzzyspark.errors import DataError
from fuzzyspark.io.endpoints import Source, setting
from fuzzyspark.io.paths import data_files


def one_file(source: Source, path: str) -> Source:
    return replace(source, path=path, format=source.kind)  # type: ignore[arg-type]


def local_files(source: Source) -> list[Source]:
    assert source.local
    if not source.local.is_dir():
        return [source]
    if files := [one_file(source, str(path)) for path in data_files(source.local) if path.stat().st_size]:
        return files
    raise DataError(f"the folder {source} holds no files; check the path")


def open_bytes(file: Source, content: bytes | None = None) -> IO[bytes]:
    """`content` stands for a file that is not on this machine."""
    try:
        return open(str(file.local), "rb") if content is None else BytesIO(content)
    except OSError as error:
        raise DataError(f"cannot open {file} ({error.strerror}); check the path and its permissions") from None


@contextmanager
def open_text(file: Source, content: bytes | None = None) -> Iterator[TextIO]:
    """Line endings stay as they are. Bytes that cannot be unpacked or decoded in the block raise a DataError."""
    with open_bytes(file, content) as stream:
        data: Any = gzip.open(stream) if file.suffix == ".gz" else stream  # noqa: SIM115
        try:
            yield TextIOWrapper(data, "utf-8-sig" if file.is_utf8 else file.encoding, newline="")
        except UnicodeError:
            remedy = (
                f"set {setting('encoding')} to how it was saved, "
                'such as windows-1252 for Excel\'s "CSV" or utf-16 for its "Unicode Text"'
            )
            raise DataError(
                f"{file} is not {file.encoding} text; {remedy if file.is_csv else 'save it as UTF-8'}"
            ) from None
        except (OSError, EOFError, zlib.error) as error:
            raise DataError(f"cannot read {file} ({error}); fetch or save it again") from None
