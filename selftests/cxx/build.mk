# SPDX-License-Identifier: GPL-2.0-only
# frames.c is built with -fexceptions and without.

FRAMES := $(O)/obj/selftests/cxx/subjects/frames

$(O)/selftests/cxx/throw_test: $(FRAMES).o $(FRAMES)-cleanups.o

$(FRAMES)-cleanups.o: selftests/cxx/subjects/frames.c
	$(call say,CC) $(CC) $(CPPFLAGS) $(CFLAGS) -fexceptions -MMD -MP -c -o $@ $<
