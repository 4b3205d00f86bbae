// What the C library would otherwise import from Emscripten's JavaScript, and a smaller printf.
#include <emscripten/heap.h>
#include <sched.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "boundary.h"

// JavaScript grows the memory, so that it knows when to renew its views.
IMPORT(grow) bool host_grow(size_t bytes);

int emscripten_resize_heap(size_t bytes) {
  return host_grow(bytes);
}

_Noreturn void _abort_js(void) {
  __builtin_trap();
}

// The shared builds' malloc calls this while it waits for its lock, which only one thread takes.
int sched_yield(void) {
  return 0;
}

// ---- vsnprintf ----

// Counts every character, and keeps those that fit.
typedef struct Text {
  char *characters;
  size_t capacity, length;
} Text;

static void put(Text *text, char character) {
  if (text->length < text->capacity) text->characters[text->length] = character;
  text->length++;
}

static void put_digits(Text *text, uint64_t number, unsigned base, int width) {
  if (number >= base || width > 1) put_digits(text, number / base, base, width - 1);
  put(text, "0123456789abcdef"[number % base]);
}

// The Makefile links this in place of vsnprintf, whose floats and error strings take 3 kB of the
// download. It knows %s, %.Ns, and %d, %u and %0Nx with or without z or ll.
int __wrap_vsnprintf(char *characters, size_t capacity, const char *format, va_list arguments) {
  Text text = {characters, capacity};
  for (; *format; format++) {
    if (*format != '%') {
      put(&text, *format);
      continue;
    }
    int digits = 0, longs = 0;
    while (strchr("0123456789.lz", *++format)) {
      if (*format >= '0' && *format <= '9') digits = 10 * digits + *format - '0';
      longs += *format == 'l';
    }
    if (*format == 's') {
      const char *string = va_arg(arguments, const char *);
      if (!string) string = "(null)";
      for (int i = 0; string[i] && (!digits || i < digits); i++) put(&text, string[i]);
    } else if (*format == 'd') {
      int64_t number = longs == 2 ? va_arg(arguments, int64_t) : va_arg(arguments, int);
      if (number < 0) put(&text, '-');
      put_digits(&text, number < 0 ? -(uint64_t)number : (uint64_t)number, 10, digits);
    } else {
      put_digits(&text, longs == 2 ? va_arg(arguments, uint64_t) : va_arg(arguments, unsigned),
                 *format == 'x' ? 16 : 10, digits);
    }
  }
  if (capacity) characters[text.length < capacity ? text.length : capacity - 1] = 0;
  return (int)text.length;
}
