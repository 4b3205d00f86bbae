// Failure unwinds to the nearest attempt(), as in Lua or libpng, so code in between checks nothing.
// That leaks nothing because all memory belongs to an arena. Only the driving thread may fail.
#pragma once

#include "lanewise.h"

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

enum { MESSAGE_CAPACITY = 2048 };

typedef struct Failure {
  lw_status status;
  char message[MESSAGE_CAPACITY];
} Failure;

// Calls `body`, and returns false with `failure` filled in if it failed.
bool attempt(Failure *failure, void (*body)(void *), void *argument);

_Noreturn void fail(lw_status status, const char *format, ...) PRINTF_LIKE(2);

// The model, or the shapes it was given, break the format's rules.
_Noreturn void fail_invalid(const char *format, ...) PRINTF_LIKE(1);

// The model is valid, but we cannot compute it rightly.
_Noreturn void fail_unsupported(const char *format, ...) PRINTF_LIKE(1);

#define require(condition, ...) ((condition) ? (void)0 : fail_invalid(__VA_ARGS__))

// Adds to the message, cutting it short at the capacity.
void failure_append(Failure *failure, const char *format, ...) PRINTF_LIKE(2);
