// Lets workers into the current model, and keeps them out of one that is being destroyed.
#pragma once

#include <stdbool.h>

// Threads numbered from 1 to `threads` - 1 may come in.
void admit_helpers(int threads);

// Returns true if no worker is left inside. It never waits.
bool dismiss_helpers(void);
