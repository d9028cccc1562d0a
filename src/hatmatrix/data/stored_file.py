"""A local file or standard input: its format, and its bytes without compression."""

import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import PurePath
from typing import IO, Any

from hatmatrix.errors import DataError, HatmatrixError, listing

PathOrFile = str | os.PathLike[str] | IO[bytes]

FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt", ".dat"], "delimited"),
    **dict.fromkeys([".parquet", ".pq"], "Parquet"),
    **dict.fromkeys([".feather", ".arrow", ".ipc"], "Feather"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "Excel"),
    **dict.fromkeys([".rds", ".rdata", ".rda"], "R"),
}
_COMPRESSED = (".gz", ".bz2", ".xz", ".zip")
# Standard input has no extension to go by.
_SIGNATURES = {
    "Parquet": (b"PAR1\x15",),
    "Feather": (b"ARROW1\0",),
    "Excel": (b"\xd0\xcf\x11\xe0", b"PK\x03\x04"),
    "R": (b"RDX2\n", b"RDX3\n", b"X\n\0\0\0"),
}


def extension(path: str) -> str:
    """The extension that tells the format: '.csv' for 'A.CSV.gz'."""
    name = PurePath(path.lower())
    return PurePath(name.stem).suffix if name.suffix in _COMPRESSED else name.suffix


def local_path(path: object) -> str:
    """A path as text, with ~ expanded."""
    if not isinstance(path, str | os.PathLike):
        raise DataError(f"Expected the path of a file, not {type(path).__name__}.")
    text = os.fsdecode(path)
    if re.match(r"[A-Za-z][\w+.-]+://", text):
        raise DataError(f"{text} is a URL, and only local files are read. Download it first.")
    return os.path.expanduser(text)


@dataclass(frozen=True)
class StoredFile:
    """Bytes that can be read again and again. A pipe's are held in `content`."""

    label: str
    content: bytes | None = None

    @classmethod
    def of(cls, source: PathOrFile) -> "StoredFile":
        if hasattr(source, "read"):
            name = getattr(source, "name", None)
            label = name if isinstance(name, str) else "the input"
            if isinstance(source, io.TextIOBase):
                raise DataError(f"{label} is open as text. Open it in binary mode, with 'rb'.")
            with cls(label).explaining_failures():
                return cls(label, source.read())
        file = cls(local_path(source))
        with file.explaining_failures(), open(file.label, "rb") as raw:
            is_pipe = not stat.S_ISREG(os.fstat(raw.fileno()).st_mode)
            return cls(file.label, raw.read()) if is_pipe else file

    def format(self) -> str:
        """One of the values of FORMATS."""
        named = FORMATS.get(extension(self.label), "delimited")
        if named != "delimited":
            return named
        with self.explaining_failures(), self.open() as stream:
            start = stream.read(8)
        return next((kind for kind, marks in _SIGNATURES.items() if start.startswith(marks)), named)

    def open_raw(self) -> IO[bytes]:
        return open(self.label, "rb") if self.content is None else io.BytesIO(self.content)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self.open_raw() as raw, self.decompressed(raw) as stream:
            yield stream

    @contextmanager
    def decompressed(self, raw: IO[bytes]) -> Iterator[IO[bytes]]:
        import bz2
        import gzip
        import lzma
        import zipfile

        start = raw.read(10)
        raw.seek(0)
        with ExitStack() as stack:
            stream: Any = raw
            if start.startswith(b"\x1f\x8b"):
                stream = gzip.GzipFile(fileobj=raw)
            elif re.match(rb"BZh\d(1AY&SY|\x17rE8P)", start):
                stream = bz2.BZ2File(raw)
            elif start.startswith(b"\xfd7zXZ"):
                stream = lzma.LZMAFile(raw)  # noqa: SIM115
            elif start.startswith(b"PK\x03\x04"):
                archive = stack.enter_context(zipfile.ZipFile(raw))
                member = self._only_member(archive.namelist())
                raw.seek(0)
                stream = archive.open(member) if member else raw
            if stream is not raw:
                stack.enter_context(stream)
            yield stream

    def _only_member(self, names: list[str]) -> str | None:
        """The one file in a zip archive, or None if the archive is a workbook."""
        if {"[Content_Types].xml", "mimetype"} & set(names):
            return None
        members = [n for n in names if not n.endswith("/") and PurePath(n).name[0] != "."]
        if len(members) != 1:
            raise DataError(
                f"{self.label} holds {len(members)} files ({listing(members)}). "
                "Unpack it and name the one to read."
            )
        return members[0]

    @contextmanager
    def explaining_failures(self) -> Iterator[None]:
        """Turn a failure of the system or of a reading library into a DataError."""
        try:
            yield
        except (HatmatrixError, MemoryError, ImportError, Warning):
            raise
        except FileNotFoundError:
            raise DataError(f"{self.label}: there is no such file.") from None
        except IsADirectoryError:
            raise DataError(f"{self.label} is a folder. Name a file in it.") from None
        except PermissionError:
            raise DataError(f"{self.label}: permission to read it is denied.") from None
        except UnicodeError as error:
            raise DataError(
                f"{self.label} is not text in UTF-8, or in the encoding that was given. "
                "Name its encoding, such as encoding='cp949' (Korean Windows), 'cp1252' (Western "
                "Windows) or 'utf-16' (Excel's Unicode text)."
            ) from error
        except Exception as error:  # The libraries raise every kind of error on a damaged file.
            cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
            raise DataError(
                f"{self.label} cannot be read: it is damaged, cut short, or not the kind of file "
                f"that its name says ({cause})."
            ) from error
