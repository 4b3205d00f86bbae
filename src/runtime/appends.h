// Lets a key-value cache grow where it lies, instead of being copied whole for every token.
#pragma once

#include "runtime/plan.h"

// Finds each persistent slot whose new value is its old one with more joined on, and that only
// operators which honour a Room read. The old value becomes a view of the new.
void choose_appends(Plan *plan);
