# SPDX-License-Identifier: MIT
BENCH_PROGRAMS += $(O)/bench/gain-loop

$(O)/bench/gain-loop: $(call objects,tools/bench/gain/loop.c)
