#!/bin/sh
# Usage: install-emscripten.sh VERSION FOLDER
# Installs Emscripten so that FOLDER/bin/emcc runs it: from conda-forge where a client for that is
# on PATH, otherwise with the official emsdk.
set -eu
version=$1
folder=$2

echo "Installing Emscripten $version in $folder" >&2
rm -rf "$folder"
trap 'rm -rf "$folder"' EXIT
trap 'exit 1' INT TERM

conda=$(command -v micromamba || command -v mamba || command -v conda || true)
if [ -n "$conda" ]; then
  "$conda" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge \
    "emscripten=$version" nodejs=24 >&2
else
  git clone --quiet --depth 1 --branch "$version" https://github.com/emscripten-core/emsdk "$folder"
  "$folder/emsdk" install "$version" >&2
  "$folder/emsdk" activate "$version" >/dev/null
  mkdir "$folder/bin"
  printf '#!/bin/sh\nexec "%s/upstream/emscripten/emcc" "$@"\n' "$folder" >"$folder/bin/emcc"
  chmod +x "$folder/bin/emcc"
fi
trap - EXIT
