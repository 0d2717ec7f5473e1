# SPDX-License-Identifier: MIT
BENCH_PROGRAMS += $(O)/bench/scope-cost

$(O)/bench/scope-cost: $(call objects,tools/bench/scope/cost.c)
	$(link)
