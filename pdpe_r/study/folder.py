"""A study's folder: its settings, one file for each finished task, and a lock."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pdpe_r.errors import InputError, PdpeError

FORMAT_VERSION = 1
MANIFEST = "study.json"
LOCK = ".lock"
# Every file is written here first, and moved into place when it is whole.
PARTIAL = ".partial"


class StorageError(PdpeError, OSError):
    """The folder cannot be written."""


class StudyFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        # Stored results that could not be read, and so are computed again.
        self.damaged: list[str] = []

    def load(self, name: str) -> Any | None:
        """The result stored as `name`, "subfolder/key", or None if it has to be computed."""
        file = self.path / f"{name}.json"
        if not file.exists():
            return None
        document = _read(file)
        if document.get("key") != file.stem or "result" not in document:
            self.damaged.append(file.stem)
            return None
        return document["result"]

    def store(self, name: str, result: Any) -> None:
        self.write_document(f"{name}.json", {"key": Path(name).name, "result": result})

    def write_document(self, name: str, content: dict[str, Any]) -> None:
        with self.staged() as stage:
            (stage / name).parent.mkdir(exist_ok=True)
            (stage / name).write_text(json.dumps({"version": FORMAT_VERSION} | content), "utf-8")

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """A scratch folder whose files replace their namesakes, once all of them are written."""
        stage = self.path / PARTIAL
        try:
            with _writing(self.path):
                shutil.rmtree(stage, ignore_errors=True)
                stage.mkdir()
                yield stage
                files = sorted(file for file in stage.rglob("*") if file.is_file())
                for file in files:
                    with file.open("r+b") as written:
                        os.fsync(written.fileno())
                for file in files:
                    target = self.path / file.relative_to(stage)
                    target.parent.mkdir(exist_ok=True)
                    file.replace(target)
        finally:
            shutil.rmtree(stage, ignore_errors=True)


@contextmanager
def open_folder(path: Path, settings: dict[str, Any]) -> Iterator[StudyFolder]:
    """Hold a new or empty folder, or one that was made with the same settings."""
    settings = json.loads(json.dumps(settings))
    # The system releases the lock when its holder dies, so a killed run leaves none behind.
    lock = FileLock(path / LOCK, blocking=False)
    with _writing(path):
        # Checked before the lock too, so that a refused folder gains no file.
        _check_owner(path, settings)
        path.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Another run is using {path}. Wait for it to end, or choose another folder."
            ) from None
    with ExitStack() as stack:
        stack.callback(lock.release)
        _check_owner(path, settings)
        stack.callback(_disown_if_unused, path)
        folder = StudyFolder(path)
        if not (path / MANIFEST).exists():
            folder.write_document(MANIFEST, {"settings": settings})
        yield folder


def stored_settings(path: Path) -> dict[str, Any]:
    """Those of the study in `path`; empty if there is none, or they are damaged."""
    with _writing(path):
        stored = _read(path / MANIFEST).get("settings") if (path / MANIFEST).exists() else None
    return stored if isinstance(stored, dict) else {}


def _disown_if_unused(path: Path) -> None:
    """A run that stored nothing must not bar the next one from choosing other settings."""
    if all(entry.name in (LOCK, MANIFEST) for entry in path.glob("*")):
        (path / MANIFEST).unlink(missing_ok=True)


def _check_owner(path: Path, settings: dict[str, Any]) -> None:
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file, not a folder.")
    if not (path / MANIFEST).exists():
        if any(entry.name not in (LOCK, PARTIAL) for entry in path.glob("*")):
            raise InputError(f"{path} holds files that are not a study's. Choose a new folder.")
        return
    if not (stored := stored_settings(path)):
        raise InputError(
            f"{path / MANIFEST} is damaged, so the folder's settings are unknown. "
            "Choose a new folder."
        )
    differences = [
        "other scenarios" if name == "scenarios" else f"{name} {stored.get(name)}, not {value}"
        for name, value in settings.items()
        if stored.get(name) != value
    ]
    if differences:
        raise InputError(
            f"{path} holds a study with other settings ({'; '.join(differences)}). "
            "Repeat its settings to resume it, or choose a new folder."
        )


def _read(file: Path) -> dict[str, Any]:
    """The file's content; empty if it is damaged."""
    try:
        document = json.loads(file.read_bytes())
    except ValueError:
        return {}
    if not isinstance(document, dict) or not isinstance(document.get("version"), int):
        return {}
    if document["version"] > FORMAT_VERSION:
        raise InputError(
            f"{file} has format version {document['version']}, and this release reads up to "
            f"version {FORMAT_VERSION}. Upgrade pdpe-r."
        )
    return document


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"Cannot write to {path}: {error.strerror or error}. Finished replicates are kept, "
            "and the same command resumes from them."
        ) from error
