// Non-maximum suppression of one list of boxes.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Suppression {
  size_t limit;            // The most boxes to pick.
  float score_threshold;   // A box's score must exceed it.
  float overlap_threshold; // On intersection over union with a better box that was picked.
  float sigma;        // Above 0, lesser overlaps multiply a score by exp(-overlap^2 / 2 sigma).
  bool centered;      // Boxes are a centre and a size; otherwise two opposite corners.
  bool drops_at_ties; // An overlap equal to the threshold suppresses a box too.
} Suppression;

typedef struct Pick {
  int32_t box;
  float score;
} Pick;

// Enough scratch is this much for each box, and for three more.
enum { SUPPRESSION_SCRATCH_PER_BOX = 32 };

// Picks among `count` boxes of four numbers each, the best score first and equal ones in their
// order. Returns how many it wrote to `picks`, which has room for `limit` or `count` of them.
size_t suppress_boxes(const Suppression *options, size_t count, const float *boxes,
                      const float *scores, Pick *picks, void *scratch);
