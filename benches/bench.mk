# make bench                                 the headline tables
# make bench BENCH=--all                     every input and call
# make bench BENCH='-s host -w step,scan'    some rows; BENCH=--help lists the options
#
# The journals are made on first use and kept in build/bench, or in JOURNALKIT_BENCH_DATA.
BENCH ?=

.PHONY: bench
bench: all stock
	cargo build --release --quiet --manifest-path benches/Cargo.toml --lib
	cargo run --release --quiet --manifest-path benches/Cargo.toml -- $(BENCH)
