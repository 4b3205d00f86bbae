// Attention in 16-bit fixed point, whose dot does twice the work of a float multiply-add. Its error
// is about 1e-4 of the result, so it is only for results that are about to be rounded to 8 bits.
#pragma once

#include "kernels/product.h"

// With more keys the weighted sums could overflow, and each weight would get too few bits.
enum { MOST_WORD_KEYS = 8192 };

enum { MOST_WORD_QUERIES = 48 }; // In one call.

// Panels in which each 32-bit lane holds one column's next two rows.
typedef struct WordPanels {
  char *data;
  float step; // What 1 stands for.
} WordPanels;

static inline size_t word_panel_bytes(size_t depth) {
  return divide_up(depth, 2) * PANEL_ROW_BYTES;
}

// Fills in the keys and the values, whose `data` is set, from the products' float32 panels.
void word_attention_pack(WordPanels words[2], const Product products[2]);

// Takes `rows` queries through both products, over the first `keys` keys: all, or an even number.
// Returns false, with nothing written, if 16 bits are too few for these numbers. The scratch is as
// large as the queries, with each rounded up to eight elements.
bool word_attention_run(const WordPanels words[2], const Product products[2], size_t rows,
                        size_t keys, bool clears_nans, char *scratch);
