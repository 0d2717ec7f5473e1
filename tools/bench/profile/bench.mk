# SPDX-License-Identifier: MIT
BENCH_PROGRAMS += $(O)/bench/profile-tables $(O)/bench/profile-stopwatch.so

$(O)/bench/profile-tables: $(call objects,tools/bench/profile/tables.c)
$(O)/bench/profile-tables: private LDLIBS += -ldw -lelf

$(O)/bench/profile-stopwatch.so: tools/bench/profile/stopwatch.c
	$(call say,CC) $(CC) $(CPPFLAGS) $(CFLAGS) -fPIC -shared -o $@ $<
