"""Which names in the watched folder could be exports."""

import fnmatch
import os
import re
from collections.abc import Iterable
from pathlib import Path

from daemon.config.settings import Config

_HIDDEN = (".*", "~*", "*~", "*.tmp", "*.temp")
_SYSTEM_FOLDERS = (
    "$RECYCLE.BIN",
    "System Volume Information",
    "lost+found",
    "@eaDir",
    "#recycle",
    "__MACOSX",
)
_UNFINISHED = "part partial filepart crdownload swp bak lock lck"
_PICTURES = "png jpg jpeg bmp gif svg"
_DOCUMENTS = "pdf doc docx xls xlsx ppt pptx htm html md log ini lnk url yaml yml md5 sha256"
_ENDINGS = f"{_UNFINISHED} {_PICTURES} {_DOCUMENTS}".split()
_UNRELATED = ("Thumbs.db", "ehthumbs.db", *(f"*.{ending}" for ending in _ENDINGS))


class Rules:
    """A file that they take and no recipe matches is `invalid`: it may be a part with a mistyped name."""

    def __init__(self, config: Config) -> None:
        watch = config.watch
        self._subfolders = watch.subfolders
        self._ignored = _any_of(watch.ignore)
        self._unlikely = _any_of((*_HIDDEN, *_UNRELATED))
        # `*.part` asks for such files, while `CU_*` does not ask for the picture beside each export.
        globs = (glob for recipe in config.recipes.values() for glob in recipe.match)
        self._asked_for = _any_of(filter(self._unlikely.match, globs))
        self._folders = _any_of((*_HIDDEN, *_SYSTEM_FOLDERS, *watch.ignore))
        self._wanted = _any_of(watch.never_ignore)
        root = Path(os.path.realpath(watch.path))
        own = [config.state_dir, *([config.archive.path] if config.archive else [])]
        # An archive on another share is not resolved, since that share may hang.
        near = (path for path in own if path == config.state_dir or _below(path, watch.path))
        resolved = (Path(os.path.realpath(path)) for path in near)
        self._own = {path.relative_to(root).as_posix() for path in resolved if path.is_relative_to(root)}

    def takes_file(self, name: str) -> bool:
        """For a name without folders."""
        unlikely = self._unlikely.match(name) and not self._asked_for.match(name)
        return not (unlikely or self._ignored.match(name)) or bool(self._wanted.match(name))

    def takes_folder(self, path: str) -> bool:
        """For a folder whose parent is taken, by its path below the watched one."""
        name = path.rpartition("/")[2]
        wanted = not self._folders.match(name) or bool(self._wanted.match(name))
        return self._subfolders and wanted and path not in self._own

    def takes_path(self, path: str) -> bool:
        *folders, name = path.split("/")
        above = ("/".join(folders[: depth + 1]) for depth in range(len(folders)))
        return self.takes_file(name) and all(map(self.takes_folder, above))


def _below(path: Path, folder: Path) -> bool:
    return Path(os.path.normpath(path)).is_relative_to(os.path.normpath(folder))


def _any_of(globs: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)", re.IGNORECASE)
