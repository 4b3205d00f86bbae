import { decodeFile, decodeText } from './files.ts';

/** One name for each class. A list of any other length would shift the names unnoticed. */
export function readLabels(path: string, classes: number): Promise<string[]> {
  return decodeFile(path, (file) => {
    const text = decodeText(file, 'it is not UTF-8 text; save it again as UTF-8');
    const lines = text
      .trimEnd()
      .split(/\r\n?|\n/)
      .map((line) => line.trim());
    // A blank line is a class with no name only where the count says so.
    const labels = lines.length === classes ? lines : lines.filter(Boolean);
    // TensorFlow's lists start with a class that other frameworks' models do not have.
    if (labels.length === classes + 1 && /^_*background_*$/i.test(labels[0] ?? '')) labels.shift();
    if (labels.length !== classes) {
      throw new Error(
        `it has ${labels.length} labels, and the model has ${classes} classes; give one label a line`,
      );
    }
    return labels;
  });
}
