// Matrix products inside another operator's stage, such as a recurrent cell's.
#pragma once

#include "graph/op.h"

typedef struct WeightsMatrix WeightsMatrix;

// For prepare. `matrix` is a float32 tensor [outputs, inputs]. A constant is packed once for the
// model; anything else is packed by a stage that this adds to the step.
const WeightsMatrix *weights_matrix_prepare(Step *step, const Tensor *matrix);

// output[rows, outputs] = input[rows, inputs] x matrix' + addend[rows, outputs], all dense.
// `addend` may be NULL or `output`.
void weights_matrix_multiply(const Work *work, const WeightsMatrix *matrix, size_t rows,
                             const float *input, const float *addend, float *output);
