#include "base/failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/unwind.h"

bool attempt(Failure *failure, void (*body)(void *), void *argument) {
  failure->status = LW_OK;
  return unwind_catch(failure, body, argument);
}

static void record(lw_status status, const char *format, va_list arguments) {
  Failure *failure = unwind_context();
  failure->status = status;
  vsnprintf(failure->message, sizeof failure->message, format, arguments);
}

#define RECORD_AND_UNWIND(status)                                                                  \
  va_list arguments;                                                                               \
  va_start(arguments, format);                                                                     \
  record(status, format, arguments);                                                               \
  va_end(arguments);                                                                               \
  unwind()

void fail(lw_status status, const char *format, ...) {
  RECORD_AND_UNWIND(status);
}

void fail_invalid(const char *format, ...) {
  RECORD_AND_UNWIND(LW_INVALID_MODEL);
}

void fail_unsupported(const char *format, ...) {
  RECORD_AND_UNWIND(LW_UNSUPPORTED);
}

void failure_append(Failure *failure, const char *format, ...) {
  size_t used = strlen(failure->message);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(failure->message + used, sizeof failure->message - used, format, arguments);
  va_end(arguments);
}
