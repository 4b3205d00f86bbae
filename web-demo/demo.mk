# The demo page. It takes the package from this checkout, through a link.

DEMO_MODULES := web-demo/node_modules/.package-lock.json
DEMO_PHOTO := web-demo/public/portrait.png

$(DEMO_MODULES): web-demo/package-lock.json
	cd web-demo && npm ci --ignore-scripts

$(DEMO_PHOTO): $(SAMPLE_PHOTO)
	@mkdir -p $(@D)
	@cp $< $@

.PHONY: demo demo-build demo-files
demo-files: all $(DEMO_MODULES) $(DEMO_PHOTO)

demo: demo-files
	cd web-demo && npx vite

demo-build: demo-files
	cd web-demo && npx tsc && npx vite build --logLevel warn
