# SPDX-License-Identifier: MIT
BENCH_PROGRAMS += $(O)/bench/channel

$(O)/bench/channel: $(call objects,$(wildcard tools/bench/channel/*.c*))
$(O)/bench/channel: private LDLIBS = -lstdc++ -ljack
