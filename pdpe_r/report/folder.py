"""An output folder that appears whole or not at all, and never costs the user a file."""

import json
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from filelock import FileLock

from pdpe_r.data.frames import quoted
from pdpe_r.errors import InputError

MANIFEST = ".pdpe-r-files.json"
VERSION = 1
UNFINISHED = ".pdpe-r-unfinished-"
TABLES = ("effects", "interactions", "curves", "differences", "quality", "stage_two")


def file_names(*, word: bool, latex: bool, rows: bool, comparison: bool) -> list[str]:
    """The files that may be written, so that a clash can be refused before the work."""
    stems = [*TABLES, *["comparison"] * comparison, *["row_effects"] * rows]
    documents = ["report.html", *["tables.docx"] * word, *["tables.tex", "report.tex"] * latex]
    return documents + [f"{stem}.csv" for stem in stems]


@contextmanager
def output_folder(target: Path, names: Collection[str], *, overwrite: bool) -> Iterator[Path]:
    """Give a scratch folder, whose files move to `target` if the block ends well.

    `names` are the files to come, so that a clash is refused before the work and not after it.
    """
    target = target.resolve()
    if target.parent.name.startswith(UNFINISHED):  # An outer block publishes it.
        yield target
        return
    # On the target's own disk, so that moving is instant and needs no more space.
    home = next(folder for folder in (target, *target.parents) if folder.exists())
    _clear_abandoned(home, home.parent)
    _earlier_files(target, names, overwrite)
    hidden = home / f"{UNFINISHED}{uuid.uuid4().hex[:8]}"
    scratch = hidden / "files"
    try:
        hidden.mkdir(mode=0o700)
        with FileLock(hidden / "running"):
            scratch.mkdir(parents=True)
            yield scratch
            _publish(scratch, target, overwrite)
    except OSError as error:
        if error.filename is None or str(error.filename).startswith(str(hidden)):
            error.filename = str(target)
        raise
    except InputError as error:
        error.args = (str(error).replace(str(scratch), str(target)),)
        raise
    finally:
        shutil.rmtree(hidden, ignore_errors=True)


def _clear_abandoned(*folders: Path) -> None:
    """A killed run may have left the user's rows behind. A live one still holds its lock."""
    for hidden in (path for folder in folders for path in folder.glob(f"{UNFINISHED}*")):
        with suppress(OSError), FileLock(hidden / "running", blocking=False):
            shutil.rmtree(hidden)


def _publish(scratch: Path, target: Path, overwrite: bool) -> None:
    files = _digests(scratch)
    (scratch / MANIFEST).write_text(json.dumps({"version": VERSION, "files": files}, indent=1))
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            scratch.rename(target)
            return
        except OSError:
            if not target.exists():  # Otherwise another run got there first.
                raise
    with FileLock(target / ".pdpe-r.lock"):
        earlier = _earlier_files(target, files, overwrite)
        for name in (*files, MANIFEST):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).replace(target / name)
        for name in earlier.keys() - files.keys():
            # A file that was edited since is the user's work now.
            if (target / name).is_file() and _digest(target / name) == earlier[name]:
                (target / name).unlink()


def _earlier_files(target: Path, names: Collection[str], overwrite: bool) -> dict[str, str]:
    """What an earlier run wrote, if `names` may be written beside and over it."""
    if target.exists() and not target.is_dir():
        raise InputError(f"{target} is a file, not a folder. Choose another --out.")
    earlier = _read_manifest(target)
    if not overwrite and any((target / name).exists() for name in earlier):
        raise InputError(
            f"{target} holds earlier results. Choose another --out, or add --overwrite."
        )
    if foreign := [name for name in names if name not in earlier and (target / name).exists()]:
        raise InputError(
            f"{target} holds {quoted(foreign)}, which pdpe-r did not write and will not replace. "
            "Choose another --out."
        )
    replaced = [name for name in names if (target / name).is_file()]
    if edited := [name for name in replaced if _digest(target / name) != earlier[name]]:
        raise InputError(
            f"{quoted(edited)} in {target} changed since pdpe-r wrote it, and will not be "
            "replaced. Rename it, or choose another --out."
        )
    return earlier


def _read_manifest(target: Path) -> dict[str, str]:
    try:
        manifest = json.loads((target / MANIFEST).read_bytes())
        newer, files = manifest["version"] > VERSION, dict(manifest["files"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return {}
    if newer:
        raise InputError(f"{target} was written by a newer pdpe-r. Choose another --out.")
    return {name: files[name] for name in files if (target / name).resolve().is_relative_to(target)}


def _digests(folder: Path) -> dict[str, str]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): _digest(path) for path in paths}


def _digest(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()
