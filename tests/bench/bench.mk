# The benchmark, and the cases that it and `make test-models` take from the cache.

LIMIT_MODULES := build/plain/limit.wasm build/relaxed/limit.wasm

$(LIMIT_MODULES): build/%/limit.wasm: build/%/tests/bench/limit.o
	@$(EMCC) --no-entry -sSTANDALONE_WASM -O1 $< -o $@

.PHONY: bench operator-cases minilm models test-models
bench: all $(LIMIT_MODULES) $(TEST_MODULES)
	@node tests/bench/main.js $(ARGS)

MAKE_CASES := tests/models/make_cases.py
EXPORTER := $(LANEWISE_CACHE)/exporter

operator-cases: python
	@$(PYTHON) $(MAKE_CASES) operators $(LANEWISE_CACHE)/operators

minilm: python
	@$(PYTHON) $(MAKE_CASES) downloaded $(LANEWISE_CACHE)/models minilm

# LANEWISE_EXPORT_PYTHON names an interpreter that has tests/models/requirements.txt already.
models: python
	@$(PYTHON) $(MAKE_CASES) downloaded $(LANEWISE_CACHE)/models
ifndef LANEWISE_EXPORT_PYTHON
	$(call install_venv,$(EXPORTER),tests/models/requirements.txt)
endif
	@$(or $(LANEWISE_EXPORT_PYTHON),$(EXPORTER)/bin/python) $(MAKE_CASES) exported $(LANEWISE_CACHE)/models

test-models: all models operator-cases
	node tests/models/check.js $(LANEWISE_CACHE)/operators/*.onnx $(LANEWISE_CACHE)/models/*.onnx
