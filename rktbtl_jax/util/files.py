"""Reading users' files within a limit, and writing files atomically."""

import contextlib
import csv
import io
import os
import re
import tomllib
import uuid
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from rktbtl_jax.util.errors import InputError

_MAX_TOML_BYTES = 1 << 20

# Pages, pictures and videos carry this, so that a command can tell its own from a user's.
SIGNATURE = "Made with rktbtl-jax"
SIGNED = {"Creator": SIGNATURE}  # as matplotlib takes it, for each of its formats
_SIGNED_END_BYTES = 1 << 20  # the signature lies this near one end of a file


def check_file(path: Path, kind: str, max_bytes: int) -> None:
    if not path.is_file():
        reason = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{kind} {path} {reason}")
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path} is too large for a {kind}: the limit is {max_bytes >> 20} MiB")


def read_toml(path: Path, kind: str, version: int) -> dict[str, Any]:
    """Return the file's entries, less its `version`, which may be left out."""
    check_file(path, kind, _MAX_TOML_BYTES)
    try:
        entries = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    if not entries:
        raise InputError(f"{path} holds no settings")
    found = entries.pop("version", version)
    if isinstance(found, bool) or found not in (version, str(version)):
        raise InputError(
            f"{path} is in format version {found!r}, and this rktbtl-jax reads version {version}"
        )
    return entries


def check_version(found: int, known: int) -> None:
    if not 1 <= found <= known:
        raise InputError(
            f"its format is version {found}, and this rktbtl-jax reads version {known}; "
            "a newer file needs a newer release"
        )


def entry(table: Any, name: str, kind: type) -> Any:
    """Return a value of this very type, from parsed JSON."""
    if not isinstance(table, dict) or type(table.get(name)) is not kind:
        raise InputError(f"it has no valid {name!r}")
    return table[name]


def local_path(path: str | os.PathLike[str]) -> Path:
    """Return a path to write to. `Path` alone would take gs://bucket for a folder named `gs:`."""
    local = Path(path).expanduser()
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9+.-]+:", scheme := "".join(local.parts[:1])):
        raise InputError(
            f"{scheme}//{'/'.join(local.parts[1:])} is a URL, and only local paths can be written "
            "to: mount it as a folder, or copy the files there afterwards"
        )
    return local


def check_output(path: Path, kind: str, suffixes: Sequence[str]) -> str:
    """Return the suffix of a file to be written. Ask first, so that no work is done in vain."""
    local_path(path)
    if (suffix := path.suffix.lower()) not in suffixes:
        choices = " or ".join(filter(None, [", ".join(suffixes[:-1]), suffixes[-1]]))
        raise InputError(f"a {kind}'s name must end in {choices}, unlike {path}")
    if not path.parent.is_dir():
        raise InputError(f"there is no folder {path.parent} for the {kind}")
    return suffix


def is_signed(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(_SIGNED_END_BYTES)
        file.seek(max(path.stat().st_size - _SIGNED_END_BYTES, 0))
        return any(SIGNATURE.encode() in end for end in (start, file.read()))


def check_replaceable_output(
    path: Path, kind: str, suffixes: Sequence[str], is_ours: Callable[[Path], bool] = is_signed
) -> None:
    """`check_output`, and any file that is there already must be empty or of our own making."""
    check_output(path, kind, suffixes)
    if path.exists() and not (path.is_file() and (not path.stat().st_size or is_ours(path))):
        raise InputError(
            f"{path} exists, and is not a {kind} that rktbtl can make again: "
            "remove it, or choose another name"
        )


def write_atomically(path: Path, content: bytes) -> None:
    """Whatever happens, `path` holds all of its old content or all of the new."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def stand_in_for(path: Path) -> Path:
    """Return where a run writes while `path` is open in another program."""
    return path.with_stem(f"{path.stem}-new")


def write_table(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """Write a CSV file, atomically. A spreadsheet takes none of its texts for a formula."""

    def cell(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@")) else value

    table = io.StringIO()
    writer = csv.DictWriter(table, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: cell(value) for name, value in row.items()} for row in rows)
    write_atomically(path, table.getvalue().encode())
