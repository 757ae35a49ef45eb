"""`tailfold cache`: show what the project's stores hold, and clear what its current results do not need."""

import shutil
from argparse import Namespace
from collections import defaultdict
from pathlib import Path

from filelock import Timeout

from tailfold.encoding.store import open_store
from tailfold.errors import TailfoldError
from tailfold.examples import Segments
from tailfold.files import megabytes, read_json
from tailfold.pipeline.stage import Paths, store, stores_lock
from tailfold.report.terminal import table


def run(options: Namespace) -> None:
    if not Path("dvc.yaml").is_file():
        raise TailfoldError("There is no dvc.yaml here. Run this in a project's folder.")
    folders = {f".tailfold/{name}": store(name) for name in ("features", "jobs", "downloads")}
    folders |= {name: Path(name) for name in (".dvc/cache", "mlartifacts")}
    before = {name: round(megabytes(folder)) for name, folder in folders.items()}
    if not options.clear:
        print(table([["", "MB"], *map(list, before.items())]))
        print("\n`tailfold cache --clear` keeps only what the results in work/ need.")
    else:
        try:
            with stores_lock().write_lock(timeout=0):
                _clear([Paths(folder.name) for folder in Path("work").glob("*/")])
        except Timeout:
            raise TailfoldError("A stage is using the caches. Wait for it to end.") from None
        print(
            table(
                [
                    ["", "MB before", "MB now"],
                    *([name, before[name], round(megabytes(folders[name]))] for name in folders),
                ]
            )
        )
    print("The last two hold your history, so only `dvc gc` and `mlflow gc` clear them.")


def _clear(datasets: list[Paths]) -> None:
    texts: dict[str, list[Segments]] = defaultdict(list)
    jobs = set()
    for paths in datasets:
        if (index := paths.work("encode") / "index.json").exists():
            for features in read_json(index).values():
                texts[features["store"]] += paths.texts(features["view"])
        if (index := paths.work("train") / "index.json").exists():
            trained = read_json(index)
            jobs |= {trained["baseline"], *(model["key"] for model in trained["models"])}
    for name, needed in (("features", texts), ("jobs", jobs)):
        for path in store(name).glob("*"):
            if path.is_dir() and path.name not in needed:
                shutil.rmtree(path)
            elif path.is_file() and path.stem not in needed:
                path.unlink()
    for key, own in texts.items():
        with open_store(store("features"), key) as stored:
            stored.keep_only(own)
