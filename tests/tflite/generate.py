"""Writes the TFLite test models, and cases.json with what to expect of each, to a folder."""

import importlib
import json
import sys
from pathlib import Path

from oracle import models

for path in sorted(Path(__file__).parent.glob("cases_*.py")):
    importlib.import_module(path.stem)

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
index = []
for name, (content, expectations) in models.items():
    file = name.replace(" ", "_") + ".tflite"
    (folder / file).write_bytes(content)
    index.append({"name": name, "file": file, **expectations})
(folder / "cases.json").write_text(json.dumps(index))
