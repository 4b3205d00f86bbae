# `make` builds the package into dist/. docs/development.md describes the other targets.

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules

include scripts/tools.mk

KERNEL_SOURCES := $(wildcard src/kernels/*.c)
COLD_SOURCES := $(filter-out $(KERNEL_SOURCES) %_native.c,$(wildcard src/*/*.c src/*/*/*.c wasm/*.c))

WARNINGS := -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Werror
# Fused multiply-adds appear only where simd.h asks for them, so that plain builds agree to the bit.
COMMON_FLAGS := -std=c11 -Isrc $(WARNINGS) -ffp-contract=off -MMD -MP
WASM_FLAGS := $(COMMON_FLAGS) -msimd128 -matomics -mbulk-memory -mnontrapping-fptoint
# Loops are vectorized and unrolled by hand: the compiler's attempts only add size and spills.
KERNEL_FLAGS := -O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops -mllvm -disable-loop-idiom-all

LINK_FLAGS := -O2 --no-entry -sIMPORTED_MEMORY -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB \
	-sINITIAL_MEMORY=512KB -sSTACK_SIZE=128KB -sABORTING_MALLOC=0 -sFILESYSTEM=0 -lexports.js \
	--js-library wasm/imports.js
# Engines allocate registers, and leave their baseline tier, a function at a time: keep kernels apart.
LINK_FLAGS += -sBINARYEN_EXTRA_PASSES=--one-caller-inline-max-function-size=150
# A new toolchain compiles each library that a link names, so name none that is not used.
LINK_FLAGS += -nostdlib++ -sAUTO_NATIVE_LIBRARIES=0

objects = $(patsubst %.c,build/$(1)/%.o,$(2))
COLD_OBJECTS := $(call objects,cold,$(COLD_SOURCES))
PLAIN_OBJECTS := $(call objects,plain,$(KERNEL_SOURCES))
RELAXED_OBJECTS := $(call objects,relaxed,$(KERNEL_SOURCES))

MODULES := $(foreach name,simd simd-threads relaxed relaxed-threads,dist/lanewise-$(name).wasm)

.PHONY: all js types custom test test-git-install clean
all: $(MODULES) js types

build/cold/%.o: %.c | $(TOOLS)
	@mkdir -p $(@D)
	$(EMCC) $(WASM_FLAGS) -Oz -c $< -o $@

build/plain/%.o: %.c | $(TOOLS)
	@mkdir -p $(@D)
	$(EMCC) $(WASM_FLAGS) $(KERNEL_FLAGS) -c $< -o $@

build/relaxed/%.o: %.c | $(TOOLS)
	@mkdir -p $(@D)
	$(EMCC) $(WASM_FLAGS) $(KERNEL_FLAGS) -mrelaxed-simd -c $< -o $@

# `make custom OPERATORS=file.c` links a user's operators into modules of their own.
CUSTOM_FOLDER := build/custom
CUSTOM_MODULES := $(MODULES:dist/%=$(CUSTOM_FOLDER)/%)
custom: $(CUSTOM_MODULES)
$(CUSTOM_MODULES): $(OPERATORS)
$(CUSTOM_MODULES): LINK_FLAGS += -Isrc -msimd128 -matomics -mbulk-memory

ALL_MODULES := $(MODULES) $(CUSTOM_MODULES)
$(filter %-simd.wasm %-simd-threads.wasm,$(ALL_MODULES)): $(PLAIN_OBJECTS)
$(filter %-relaxed.wasm %-relaxed-threads.wasm,$(ALL_MODULES)): $(RELAXED_OBJECTS)
%-threads.wasm: LINK_FLAGS += -sSHARED_MEMORY -Wl,--export=has_shared_memory
%-relaxed.wasm: LINK_FLAGS += -Wl,--export=has_relaxed_simd
%-relaxed-threads.wasm: LINK_FLAGS += -Wl,--export=has_relaxed_simd
# See wasm/libc.c. A user's operators get the whole of printf.
$(MODULES): LINK_FLAGS += -Wl,--wrap=vsnprintf

# Only the .wasm is kept: js/ instantiates it without Emscripten's glue.
$(ALL_MODULES): $(COLD_OBJECTS)
	@mkdir -p $(@D)
	@$(EMCC) $(LINK_FLAGS) $(LDFLAGS) $^ -o $(@:.wasm=.mjs) && rm $(@:.wasm=.mjs)

TYPESCRIPT_SOURCES := $(wildcard js/*.ts js/*/*.ts)
ESBUILD := node_modules/.bin/esbuild --format=esm --target=es2022 --log-level=warning --minify-syntax
BUNDLE := $(ESBUILD) --bundle

js: dist/cli.js dist/index.js dist/helper.js dist/worker.js
types: dist/types/index.d.ts

# Each script is one whole file, so that a page needs no chain of requests. This one keeps its names,
# and gets its lines back once the comments are gone: Node prints the whole line that an uncaught
# error came from.
dist/index.js: js/index.ts $(TYPESCRIPT_SOURCES) | $(NODE_MODULES)
	$(BUNDLE) $< --minify-whitespace --outfile=$@
	$(ESBUILD) $@ --allow-overwrite --outfile=$@

# No frame of a worker reaches a caller's stack trace, so they can be as small as possible.
dist/%.js: js/%.ts $(TYPESCRIPT_SOURCES) | $(NODE_MODULES)
	$(BUNDLE) $< --minify --outfile=$@

# The command imports the library by name, as any program does.
dist/cli.js: js/cli/main.ts $(TYPESCRIPT_SOURCES) | $(NODE_MODULES)
	$(BUNDLE) $< --platform=node --packages=external --outfile=$@

dist/types/index.d.ts: $(TYPESCRIPT_SOURCES) tsconfig.json | $(NODE_MODULES)
	node_modules/.bin/tsc

include scripts/run.mk scripts/lint.mk tests/native/native.mk tests/bench/bench.mk tests/fuzz/fuzz.mk web-demo/demo.mk

TESTS ?= $(wildcard tests/*.test.js tests/*/*.test.js)

# Everything is built first, so that test files running side by side never build the same target.
test: all python $(TEST_MODULES) $(TEST_PROGRAMS) demo-files
	node --test --test-concurrency=2 --test-reporter=spec $(TESTS)

# Apart from the rest, because it installs large libraries and exports a language model.
.PHONY: test-recipes
test-recipes: all models $(TEST_MODULES)
	node --test --test-reporter=spec tests/recipes/recipes.js

# Apart from the rest, because it builds everything again.
test-git-install: python $(TEST_MODULES)
	node --test --test-reporter=spec tests/package/git-install.js

docs/operators.md: scripts/list-operators.js $(wildcard src/import/*/*.c)
	node $< > $@

clean:
	rm -rf build dist

-include $(wildcard build/*/*/*.d build/*/*/*/*.d build/*/*/*/*/*.d)
