// Files from the Hugging Face hub, kept in its usual cache.
import { runPython } from './environment.js';

const DOWNLOAD = `
import sys
from huggingface_hub import hf_hub_download
repository, *names = sys.argv[1:]
for name in names:
    path = hf_hub_download(repository, name)
print(path.removesuffix(name))
`;

/** Resolves to a folder that has these files of a repository. */
export async function hubFolder(repository, names) {
  return (await runPython(['-c', DOWNLOAD, repository, ...names])).trim();
}
