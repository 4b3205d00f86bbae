# `make fuzz` fuzzes each format for FUZZ_SECONDS under ASan and UBSan. What it learns stays in
# build/fuzz/corpus for the next time. To repeat a finding: build/fuzz/fuzz_model build/fuzz/crash-*

FUZZ_SECONDS ?= 60
FUZZ_FLAGS := -max_len=8192 -timeout=10 -artifact_prefix=build/fuzz/ -print_final_stats=1

DRIVE_FLAGS := $(asan_FLAGS) -Wl,--wrap=aligned_alloc -pthread

fuzz_FLAGS := $(asan_FLAGS) -fsanitize=fuzzer-no-link
$(eval $(call native_build,fuzz))

build/fuzz/fuzz_model: build/fuzz/tests/fuzz/fuzz_model.o build/asan/tests/fuzz/drive.o build/fuzz/lanewise.a
	$(NATIVE_CC) $(DRIVE_FLAGS) -fsanitize=fuzzer $^ -lm -o $@

TEST_PROGRAMS += build/asan/fail_allocations
build/asan/fail_allocations: $(call objects,asan,tests/fuzz/fail_allocations.c tests/fuzz/drive.c) build/asan/lanewise.a
	$(NATIVE_CC) $(DRIVE_FLAGS) $^ -lm -o $@

build/fuzz/seeds: tests/fuzz/seeds.py $(wildcard tests/fuzz/*.py tests/tflite/*.py) | python
	@rm -rf $@
	$(PYTHON) $< $@

.PHONY: fuzz fuzz-onnx fuzz-tflite
fuzz: fuzz-onnx fuzz-tflite

fuzz-onnx fuzz-tflite: fuzz-%: build/fuzz/fuzz_model build/fuzz/seeds
	@mkdir -p build/fuzz/corpus/$*
	$< $(FUZZ_FLAGS) -max_total_time=$(FUZZ_SECONDS) build/fuzz/corpus/$* build/fuzz/seeds/$*
