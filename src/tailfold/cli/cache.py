"""`tailfold cache`: show what the project's caches hold, and clear what its current results do not need."""

import shutil
from argparse import Namespace
from collections import defaultdict
from pathlib import Path

from filelock import Timeout

from tailfold.compute.files import megabytes
from tailfold.data.dataset import Segments
from tailfold.encoders.cache import open_cache
from tailfold.encoders.encode import texts_to_encode
from tailfold.errors import TailfoldError
from tailfold.evaluate.terminal import table
from tailfold.pipeline.data_stages import load_dataset, load_joined
from tailfold.pipeline.project import Paths, cache_folder, cache_lock
from tailfold.pipeline.training_stages import load_encoded, load_members


def cache(options: Namespace) -> None:
    if not Path("dvc.yaml").is_file():
        raise TailfoldError("There is no dvc.yaml here. Run this in a project's folder.")
    folders = {f".tailfold/{name}": cache_folder(name) for name in ("features", "jobs", "downloads")}
    folders |= {name: Path(name) for name in (".dvc/cache", "mlartifacts")}
    rows = [[name, round(megabytes(folder))] for name, folder in folders.items()]
    if options.clear:
        try:
            with cache_lock().write_lock(timeout=0):
                _clear([Paths(folder.name) for folder in Path("work").glob("*/")])
        except Timeout:
            raise TailfoldError("A stage is using the caches. Wait for it to end.") from None
        after = [[*row, round(megabytes(folder))] for row, folder in zip(rows, folders.values(), strict=True)]
        print(table([["", "MB before", "MB now"], *after]))
    else:
        print(table([["", "MB"], *rows]))
        print("\n`tailfold cache --clear` keeps only what the results in work/ need.")
    print("The last two hold your history, so only `dvc gc` and `mlflow gc` clear them.")


def _clear(datasets: list[Paths]) -> None:
    texts: dict[str, list[Segments]] = defaultdict(list)
    jobs = set()
    for paths in datasets:
        # What an earlier release left in work/ can use none of the caches.
        if not (paths.work("split") / "split.json").exists():
            continue
        if (paths.work("encode") / "index.json").exists():
            for encoded in load_encoded(paths).values():
                texts[encoded.table] += texts_to_encode(load_dataset(paths), load_joined(paths), encoded.view)
        if (paths.work("train") / "index.json").exists():
            jobs |= {model.key for member in load_members(paths).values() for model in member.models}
    for name, needed in (("features", texts), ("jobs", jobs)):
        for path in cache_folder(name).glob("*"):
            if path.is_dir() and path.name not in needed:
                shutil.rmtree(path)
            elif path.is_file() and path.stem not in needed:
                path.unlink()
    for key, own in texts.items():
        with open_cache(cache_folder("features"), key) as stored:
            stored.keep_only(own)
