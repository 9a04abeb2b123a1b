# Installing and packing. The Makefile at the top includes this.

PREFIX ?= /usr/local
PROFILE ?= release
# Empty leaves out Kafka and HDFS, which take most of the time to build.
FEATURES ?= hdfs,kafka
DIST_DIR ?= target/dist

packaged_binary = $(or $(CARGO_TARGET_DIR),target)/$(if $(filter dev,$(PROFILE)),debug,$(PROFILE))/millrace

.PHONY: install dist packaged-binary

# Under sudo there is often no cargo, and the binary has just been built without it.
packaged-binary:
	@if command -v cargo >/dev/null; then \
		cargo build --locked -p millrace --profile $(PROFILE) --no-default-features --features '$(FEATURES)'; \
	elif [ ! -x '$(packaged_binary)' ]; then \
		echo 'There is no cargo on the PATH. Run `make packaged-binary` as a user who has it.' >&2; exit 1; \
	fi

install: packaged-binary
	packaging/install.sh '$(packaged_binary)' '$(PREFIX)' '$(DESTDIR)'

dist: packaged-binary
	packaging/dist.sh '$(packaged_binary)' '$(DIST_DIR)'
