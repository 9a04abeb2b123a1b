CARGO ?= cargo
TARGET := $(or $(CARGO_TARGET_DIR),target)
EXAMPLE := -f conf-examples/hadoop-datanode.conf
# The example needs neither Kafka nor HDFS, which are most of the build.
QUICK := $(CARGO) run --quiet -p millrace --no-default-features --
CHAOS_KILLS ?= 200

.PHONY: build run test chaos lint reference bench

build:
	$(CARGO) build --release --locked -p millrace

run:
	@echo "Building. The first time takes a few minutes." >&2
ifdef ES
	@state=$$(mktemp -d) && trap 'rm -rf "$$state"' EXIT INT && \
	$(QUICK) check --live $(EXAMPLE) '-Des=$(ES)' && \
	echo "Indexing into log-$$(date -u +%F). The last record follows after 3 s; stop with Ctrl-C." >&2 && \
	$(QUICK) agent $(EXAMPLE) '-Des=$(ES)' --state-dir "$$state"
else
	@$(QUICK) preview $(EXAMPLE)
endif

test:
	$(CARGO) test --locked --workspace --no-run
	integration/opensearch.sh with integration/hdfs.sh with $(CARGO) test --locked --workspace --no-fail-fast

chaos:
	CHAOS_KILLS=$(CHAOS_KILLS) integration/opensearch.sh with integration/hdfs.sh with \
		$(CARGO) test --locked --workspace --test chaos -- --test-threads 6

bench: build
	$(CARGO) run --release --locked -p millrace-bench -- $(TARGET)/release/millrace $(ONLY)

lint:
	$(CARGO) fmt --check
	$(CARGO) clippy --locked --all-targets -- -D warnings

reference:
	$(CARGO) run --quiet -p millrace -- reference > docs/reference.new && mv docs/reference.new docs/reference.md

-include packaging/packaging.mk
