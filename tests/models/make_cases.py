"""Usage: make_cases.py MODULE FOLDER [RECIPE]...

Follows a module's recipes, or the named ones, to make case folders. Finished ones are skipped.
"""

import importlib
import sys
import tempfile
import traceback
from pathlib import Path


def main(module, folder, *names):
    recipes = importlib.import_module(module).RECIPES
    cases = Path(folder)
    cases.mkdir(parents=True, exist_ok=True)
    failed = []
    for name in names or recipes:
        finished = cases / f".{name}.done"
        if finished.exists():
            continue
        print(f"Making {name}", flush=True)
        try:
            with tempfile.TemporaryDirectory(dir=cases, prefix=".") as scratch:
                recipes[name](cases, Path(scratch))
            finished.touch()
        except Exception:  # One download that fails should not cost the others.
            traceback.print_exc()
            failed.append(name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
