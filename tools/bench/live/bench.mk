# SPDX-License-Identifier: MIT
BENCH_PROGRAMS += $(O)/bench/live-loop

$(O)/bench/live-loop: $(call objects,tools/bench/live/loop.c)
	$(link)
