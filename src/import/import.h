// The importers. Each translates a file into `program`, or fails. A model with operators that we
// lack fails with LW_UNSUPPORTED and a message that lists them all. `temporary` is cleared
// afterwards, so whatever the program keeps is allocated from its graph's arena. A failure
// leaves the graph's origin at the node that caused it.
#pragma once

#include "graph/program.h"

void import_onnx(Program *program, File *file, Arena *temporary);
void import_tflite(Program *program, File *file, Arena *temporary);
