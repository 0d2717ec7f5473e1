# SPDX-License-Identifier: GPL-2.0-only
# As a user builds it: the program has AddressSanitizer, and libmark has not.

selftests/heap: $(O)/selftests/heap/faulty-asan

$(O)/selftests/heap/faulty-asan: selftests/heap/programs/faulty.c $(O)/libmark.a
	$(call say,CC) $(CC) $(CPPFLAGS) $(CFLAGS) -fsanitize=address -o $@ $^

# The fat heap once more, with its assertions and a call at each atomic step.
STEPPED_FLAGS := -DMARK_DEBUG -include selftests/heap/step.h
STEPPED_OBJECTS := $(patsubst %.c,$(O)/obj/stepped/%.o,$(wildcard lib/heap/fat/*.c))

$(O)/obj/stepped/%.o: %.c
	$(call say,CC) $(CC) $(CPPFLAGS) $(CFLAGS) $(STEPPED_FLAGS) -MMD -MP -c -o $@ $<

STEPPED_TESTS := $(addprefix selftests/heap/,full_test races_test scheduler_test)

$(STEPPED_TESTS:%=$(O)/obj/%.o): private EXTRA_FLAGS := $(STEPPED_FLAGS)
$(STEPPED_TESTS:%=$(O)/%): $(STEPPED_OBJECTS) $(O)/obj/selftests/scheduler.o
