# Formatters, linters and the size budget.

LINTERS := $(LANEWISE_CACHE)/linters
C_FILES = $(shell git ls-files '*.[ch]')

.PHONY: linters format lint lint-format lint-scripts lint-includes lint-c size
linters:
	$(call install_venv,$(LINTERS),scripts/linters.txt)

format: linters $(NODE_MODULES)
	@$(LINTERS)/bin/clang-format -i $(C_FILES)
	npx biome check --write

lint: lint-format lint-scripts lint-includes lint-c

lint-format: linters
	@$(LINTERS)/bin/clang-format --dry-run --Werror $(C_FILES)

lint-scripts: $(NODE_MODULES)
	npx biome ci --error-on-warnings
	npx tsc --noEmit

lint-includes:
	node scripts/check-includes.js

# One target a file, so that -j helps and a second run checks only what changed. The object stands
# for the headers that the file includes. Files are checked as wasm sees them, with a 32-bit size_t.
TIDY_FLAGS = -std=c11 -Isrc -msimd128 -mrelaxed-simd -matomics -mbulk-memory $$($(EMCC) --cflags)

lint-c: $(patsubst %.o,%.tidy,$(COLD_OBJECTS) $(RELAXED_OBJECTS))

build/%.tidy: build/%.o .clang-tidy | linters
	@$(LINTERS)/bin/clang-tidy --quiet $(patsubst cold/%,%,$(*:relaxed/%=%)).c -- $(TIDY_FLAGS)
	@touch $@

size: all $(TEST_MODULES)
	node tests/package/size.js
