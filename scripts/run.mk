# `make run`: a real model on a real photo, each from its makers' package.

SAMPLES := $(LANEWISE_CACHE)/samples
SAMPLE_MODEL := $(SAMPLES)/selfie_segmentation.tflite
# Eileen Collins, by NASA: in the public domain.
SAMPLE_PHOTO := $(SAMPLES)/astronaut.png

$(SAMPLE_MODEL):
	@mkdir -p $(@D) build/samples
	npm pack --silent --pack-destination build/samples @mediapipe/selfie_segmentation@0.1.1675465747
	@tar -xzOf build/samples/mediapipe-*.tgz package/$(@F) >$@

# The wheel is only unpacked, so one platform's serves for all.
$(SAMPLE_PHOTO):
	@mkdir -p $(@D) build/samples
	python3 -m pip download --quiet --no-deps --dest build/samples \
		--platform manylinux_2_28_x86_64 --python-version 3.12 scikit-image==0.26.0
	@python3 -m zipfile --extract build/samples/scikit_image-*.whl build/samples
	@cp build/samples/skimage/data/$(@F) $@

.PHONY: run
run: all $(SAMPLE_MODEL) $(if $(IMAGE),,$(SAMPLE_PHOTO))
	@npx esbuild scripts/find-person.js --bundle --format=esm --platform=node --packages=external \
		--log-level=warning --outdir=build
	@node build/find-person.js $(SAMPLE_MODEL) "$(or $(IMAGE),$(SAMPLE_PHOTO))"
