"""What all stored data shares: the reading of a versioned file, and the lock on a folder."""

import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec

from botstance.errors import InputError

Record = TypeVar("Record")


class StoredFormat(NamedTuple):
    """One kind of file that botstance writes, and that every later version must read."""

    noun: str
    """Such as "a census store"."""
    version: int
    """The newest, which is the one written."""
    remedy: str = ""
    """What to do about a damaged file."""
    kind: str | None = None
    """The value of the file's field `kind`, if it has one."""
    version_field: str = "format"

    def check_version(self, found: int, label: str) -> None:
        """Raise InputError for a newer version. Messages call the file `label`."""
        if found > self.version:
            raise InputError(
                f"{label} is {self.noun} in format {found}, and this version reads up to "
                f"{self.version}; upgrade botstance"
            )

    def read(self, data: bytes | bytearray | str, record: type[Record], label: str) -> Record:
        """The record in a JSON object that states its version. Raises InputError."""
        try:
            fields = msgspec.json.decode(data, type=dict[str, msgspec.Raw])
            if self.kind and fields.get("kind") != msgspec.Raw(f'"{self.kind}"'):
                raise msgspec.DecodeError(f"its kind is not {self.kind!r}")
            if self.version_field not in fields:
                raise msgspec.DecodeError(f"it has no {self.version_field!r}")
            self.check_version(msgspec.json.decode(fields[self.version_field], type=int), label)
            return msgspec.json.decode(data, type=record)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise self.damaged(label, error) from None

    def damaged(self, label: str, cause: object) -> InputError:
        problem = f"{label} is damaged, or is not {self.noun} ({cause})"
        return InputError(f"{problem}; {self.remedy}" if self.remedy else problem)


def lock_folder(folder: str | os.PathLike[str], name: str) -> AbstractContextManager[object]:
    """The held lock file `name`, in a folder made if need be. It ends with the process.

    Raises InputError if another run holds it.
    """
    from filelock import FileLock, Timeout

    path, label = Path(folder, name), repr(os.fspath(folder))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(path).acquire(blocking=False)
    except Timeout:
        raise InputError(f"another run is writing to {label}; wait for it to end") from None
    except OSError as error:
        raise InputError(f"cannot write in {label}: {error.strerror}") from None
