# SPDX-License-Identifier: MIT
# make bench. Each suite's directory has a bench.mk that adds to BENCH_PROGRAMS.

BENCH_PROGRAMS :=
BENCH_HARNESS := $(O)/obj/tools/bench/bench.o

$(O)/obj/tools/bench/%.o: private override CPPFLAGS += -Itools/bench

# A suite's bench.mk may add objects as prerequisites, and LDLIBS.
$(O)/bench/%: $(BENCH_HARNESS) $(O)/libmark.a
	$(link)

# The recipe of a peer in Ada, whose main program is its first prerequisite.
link_ada = $(call say,GNAT) mkdir -p $@.obj && cd $@.obj && \
	gnatmake -q -O2 -gnatn $(EXTRA_FLAGS) $(abspath $<) -o $(abspath $@)

include $(wildcard tools/bench/*/bench.mk)

.PHONY: bench bench-programs
bench-programs: all $(BENCH_PROGRAMS)

bench:
	@tools/setup bench
	@$(MAKE) bench-programs
	@O=$(O) tools/bench/run $(SUITES)
