# SPDX-License-Identifier: MIT
BENCH_PROGRAMS += $(O)/bench/pools $(O)/bench/leave

$(O)/bench/pools: $(call objects,$(wildcard tools/bench/pools/*.c*))
$(O)/bench/pools: private LDLIBS = -lstdc++ -lapr-1 -ltalloc
$(O)/obj/tools/bench/pools/arena.o: private EXTRA_FLAGS = -isystem /usr/include/apr-1.0

$(O)/bench/leave: tools/bench/pools/leave.adb
	$(link_ada)
