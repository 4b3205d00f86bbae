// Prints docs/operators.md from the importers' tables. `make docs/operators.md` saves it.
import { readdirSync, readFileSync } from 'node:fs';

const CONTRIB = 'com.microsoft:';
const LINE_WIDTH = 100;

const sourceOf = (path) => readFileSync(new URL(`../src/import/${path}`, import.meta.url), 'utf8');

/** The rows of a file's operator tables. A row that has only a name is refused. */
function rowsOf(path) {
  const tables = sourceOf(path).matchAll(/OperatorRow (\w+)\[\] = \{(.*?)\n\};/gs);
  return [...tables].flatMap(([, table, body]) =>
    [...body.matchAll(/\{"([^"]+)"(,?)/g)].map(([, name, more]) => ({
      table,
      name,
      isSupported: !!more,
    })),
  );
}

function paragraph(rows) {
  const lines = [''];
  for (const name of rows.map((row) => row.name.replace(CONTRIB, '')).sort()) {
    if (lines.at(-1).length + name.length + 3 > LINE_WIDTH) lines.push('');
    lines[lines.length - 1] += `\`${name}\` `;
  }
  return lines.map((line) => line.trimEnd()).join('\n');
}

const section = (title, rows) => `### ${title} (${rows.length})\n\n${paragraph(rows)}`;

const onnx = readdirSync(new URL('../src/import/onnx', import.meta.url)).flatMap((file) =>
  rowsOf(`onnx/${file}`),
);
const tflite = rowsOf('tflite/operators.c');
const builtins = tflite.filter(({ table }) => table === 'builtin_rows');

console.log(`# Operators

<!-- Written by scripts/list-operators.js. Edit that, then run \`make docs/operators.md\`. -->

A model that uses an operator not listed here is refused when it loads, with one error that names
all that are missing. You can [supply them yourself](custom-operators.md). Tensors have at most 8
dimensions, and convolutions and pools at most 3 spatial ones.

## ONNX

Opsets 7 to 26, with model-local functions, sparse constants and external data. An attribute, input
or output that is not supported fails the load by name; none is ignored if it could change the result.

| Subject | Behaviour |
|---|---|
| Not supported | Strings, complex numbers, float8, float4 and 2-bit types; image decoding, \`ai.onnx.ml\` and the training operators |
| float16, bfloat16 | Computed in float32. Values are rounded only by a \`Cast\` and at the model's outputs |
| Size | At most 500,000 nodes once functions are inlined, and graphs and functions nested at most 48 deep |
| 4-bit integers | Only as weights |
| Sequences, optionals | Only inside a graph. An optional tensor input must always be given. \`SplitToSequence\` makes at most 65,536 parts |
| \`Attention\` | The softcap comes before the mask, and \`qk_matmul_output_mode\` counts stages in that order, as the specification has had it since its correction after ONNX 1.21 |
| Attention masks | A key whose mask is -1e30 or lower may be skipped, so a NaN in it or in its value need not reach the result |
| The phase of a spectrum | \`Atan\` of the ratio of two parts of a \`DFT\` or \`STFT\` is 0 for an empty bin, as \`atan2\` was in PyTorch. Other runtimes give NaN or the angle of their rounding errors |
| \`MaxUnpool\` | Indices count through the output, so it undoes \`MaxPool\` at any size |
| \`RNN\`, \`GRU\`, \`LSTM\` | float32 or half precision, with any activation but \`Affine\`, \`ScaledTanh\`, \`Softsign\` and \`ThresholdedRelu\` |
| Random operators | Each node's numbers follow from its seed, or without one from its place in the model. They repeat from load to load, differ from run to run, and are not ONNX Runtime's |
| \`GroupQueryAttention\` | With one row in the batch and a cache of exactly the earlier tokens, \`seqlens_k\` must count them all. Quantized caches are not supported |
| \`MultiHeadAttention\` | Packed keys and values and shared cache buffers are not supported |
| \`MatMulNBits\`, \`GatherBlockQuantized\` | 2, 4 or 8 bits; 2-bit weights take 4 bits each in memory. \`g_idx\` is not supported |
| \`MatMulBnb4\` | Its weights take 32 bits each in memory |

${section(
  'Default domain',
  onnx.filter(({ name }) => !name.startsWith(CONTRIB)),
)}

${section(
  'com.microsoft',
  onnx.filter(({ name }) => name.startsWith(CONTRIB)),
)}

## TFLite

${section(
  'Builtins',
  builtins.filter(({ isSupported }) => isSupported),
)}

${section(
  'Custom operators that are built in',
  tflite.filter(({ table }) => table === 'custom_rows'),
)}

${section(
  'Builtins that are refused',
  builtins.filter(({ isSupported }) => !isSupported),
)}`);
