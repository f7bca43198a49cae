"""Which files are which model: a file is called by its name, and the files of a folder are runs of one."""

import glob
from collections.abc import Sequence, Set
from itertools import takewhile
from os.path import realpath
from posixpath import basename

from classmetrics.errors import invalid
from classmetrics.formats.kinds import ending_of
from classmetrics.sources.files import Paths, as_texts, files_at
from classmetrics.sources.folders import Stored
from classmetrics.sources.stores import STDIN, store_of

_PROSE = (".md", ".html")  # a README, or the report of the last run
_Runs = dict[str, list[Stored]]  # by their paths


def runs_at(patterns: Paths, truth: Set[str]) -> list[tuple[str, list[Stored]]]:
    """Each run's model and files. A folder that is named alone holds the models. No real path in `truth` is one."""
    texts = as_texts(patterns)
    matches = store_of(texts[0]).matches(texts[0]) if len(texts) == 1 and texts != [STDIN] else {}
    if is_one_folder := list(matches.values()) == [True]:
        texts = [f"{glob.escape(folder.rstrip('/'))}/*" for folder in matches]
    models = {path: runs for text in texts for path, runs in _models_at(text).items()}
    models = {
        path: runs
        for path, runs in models.items()
        if realpath(path) not in truth and not (is_one_folder and path.lower().endswith(_PROSE))
    }
    if not models:
        raise invalid("No file is left to be a model, apart from the truth.")
    names = model_names(list(models))
    return [(name, files) for name, runs in zip(names, models.values(), strict=True) for files in runs.values()]


def _models_at(pattern: str) -> dict[str, _Runs]:
    files = files_at(pattern)
    paths = [STDIN] if pattern == STDIN else [path.rstrip("/") for path in store_of(pattern).matches(pattern)]
    inside = {path: [file for file in files if f"{file.path}/".startswith(f"{path}/")] for path in paths}
    return {path: _runs_in(path, found) for path, found in inside.items() if found}


def _runs_in(path: str, files: list[Stored]) -> _Runs:
    """The parts and partitions that a job writes are one table, and so one run."""
    runs: _Runs = {}
    for file in sorted(files, key=lambda file: file.path):
        *folders, name = file.path[len(path) :].split("/")
        is_part = name.startswith("part-")
        steps = takewhile(lambda step: "=" not in step, folders) if is_part else [*folders, name]
        runs.setdefault("/".join(steps), []).append(file)
    return runs


def model_names(paths: Sequence[str]) -> list[str]:
    """Without folder and extension, unless two would then be averaged as runs. Then, the steps that differ."""
    stems = [path.removesuffix(ending_of(path)) for path in paths]
    names = list(map(basename, stems))
    if len(set(names)) == len(set(paths)):
        return names
    steps = [path.split("/") for path in (stems if len(set(stems)) == len(set(paths)) else paths)]
    start, end = _shared_steps(steps), _shared_steps([path[::-1] for path in steps])
    return ["/".join(path[start : len(path) - end]) or name for path, name in zip(steps, names, strict=True)]


def _shared_steps(paths: list[list[str]]) -> int:
    return len(list(takewhile(lambda steps: len(set(steps)) == 1, zip(*paths, strict=False))))
