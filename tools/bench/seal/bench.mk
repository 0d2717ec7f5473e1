# SPDX-License-Identifier: MIT
BENCH_PROGRAMS += $(addprefix $(O)/bench/seal-,late hold start cycle watch pipe within) \
	$(O)/selftests/seal/programs/disturb $(O)/selftests/seal/programs/loop

$(O)/bench/seal-late: $(call objects,tools/bench/seal/late.c)
$(O)/bench/seal-hold: $(call objects,tools/bench/seal/hold.c)
$(O)/bench/seal-cycle: $(call objects,tools/bench/seal/cycle.c)
$(O)/bench/seal-watch: $(call objects,tools/bench/seal/watch.c)
$(O)/bench/seal-start: $(call objects,tools/bench/seal/start.c)
$(O)/bench/seal-pipe: $(call objects,tools/bench/seal/pipe.c)
$(O)/bench/seal-within: $(call objects,tools/bench/seal/within.c)
