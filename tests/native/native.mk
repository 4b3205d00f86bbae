# The programs in this folder: natively under sanitizers, and as wasm from the objects that ship.
#
#   build/asan/NAME_test   build/tsan/NAME_test   build/plain/NAME_test.cjs
#   build/asan/run_model                          build/relaxed/NAME_test.cjs

# conda-forge's Emscripten brings a clang with the sanitizers' libraries.
NATIVE_CC ?= $(firstword $(wildcard $(TOOLCHAIN)/bin/clang) cc)
# That clang has its own system root, and SIMDe is outside it.
NATIVE_FLAGS := $(COMMON_FLAGS) -g -O1 -fno-omit-frame-pointer -pthread -idirafter /usr/include
asan_FLAGS := -fsanitize=address,undefined -fno-sanitize-recover=all -DSEPARATE_ALLOCATIONS
tsan_FLAGS := -fsanitize=thread

LIBRARY_SOURCES := $(wildcard src/*/*.c src/*/*/*.c)

# Programs link against an archive, so each needs only the part of the library that it uses.
define native_build
build/$(1)/%.o: %.c | $$(TOOLS)
	@mkdir -p $$(@D)
	$$(NATIVE_CC) $$(NATIVE_FLAGS) $$($(1)_FLAGS) -c $$< -o $$@

build/$(1)/lanewise.a: $$(call objects,$(1),$$(LIBRARY_SOURCES))
	@rm -f $$@ && $$(AR) rcs $$@ $$^

build/$(1)/%_test: build/$(1)/tests/native/%_test.o build/$(1)/tests/native/check.o build/$(1)/lanewise.a
	$$(NATIVE_CC) $$($(1)_FLAGS) -pthread $$^ -lm -o $$@

build/$(1)/run_model: build/$(1)/tests/native/run_model.o build/$(1)/lanewise.a
	$$(NATIVE_CC) $$($(1)_FLAGS) -pthread $$^ -lm -o $$@
endef
$(foreach build,asan tsan,$(eval $(call native_build,$(build))))

TEST_LINK_FLAGS := -g2 -sENVIRONMENT=node -sALLOW_MEMORY_GROWTH -sSTACK_SIZE=1MB -sEXIT_RUNTIME
HARNESS_OBJECTS := $(call objects,cold,$(filter-out $(KERNEL_SOURCES),$(LIBRARY_SOURCES)) tests/native/check.c)

build/plain/%_test.cjs: build/plain/tests/native/%_test.o $(HARNESS_OBJECTS) $(PLAIN_OBJECTS)
	@$(EMCC) $(TEST_LINK_FLAGS) $(LDFLAGS) $^ -o $@

build/relaxed/%_test.cjs: build/relaxed/tests/native/%_test.o $(HARNESS_OBJECTS) $(RELAXED_OBJECTS)
	@$(EMCC) $(TEST_LINK_FLAGS) $(LDFLAGS) $^ -o $@

TEST_NAMES := $(basename $(notdir $(wildcard tests/native/*_test.c)))
THREAD_TEST_NAMES := $(filter %_threads_test,$(TEST_NAMES))
TEST_PROGRAMS := build/asan/run_model $(TEST_NAMES:%=build/asan/%) $(THREAD_TEST_NAMES:%=build/tsan/%) \
	$(foreach name,$(filter-out $(THREAD_TEST_NAMES),$(TEST_NAMES)),build/plain/$(name).cjs build/relaxed/$(name).cjs)
