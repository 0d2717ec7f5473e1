# SPDX-License-Identifier: GPL-2.0-only
# The channels once more, with a call of the scheduler at each atomic step.

CHANNEL_OBJECTS := $(patsubst %.c,$(O)/obj/stepped/%.o,$(wildcard lib/channel/*.c))

$(CHANNEL_OBJECTS): private STEPPED_FLAGS := -DMARK_DEBUG -include selftests/scheduler.h \
	'-DMARK_CHANNEL_STEP()=scheduler_step()'

$(O)/selftests/channel/scheduler_test: $(CHANNEL_OBJECTS) $(O)/obj/selftests/scheduler.o
$(O)/selftests/channel/scheduler_test: private LDLIBS := -Wl,--wrap=syscall
