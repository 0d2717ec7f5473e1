# SPDX-License-Identifier: GPL-2.0-only
# As a user builds it: the program has AddressSanitizer, and libmark has not.

selftests/heap: $(O)/selftests/heap/faulty-asan

$(O)/selftests/heap/faulty-asan: selftests/heap/programs/faulty.c $(O)/libmark.a
	$(call say,CC) $(CC) $(CPPFLAGS) $(CFLAGS) -fsanitize=address -o $@ $^
