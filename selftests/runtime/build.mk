# SPDX-License-Identifier: GPL-2.0-only

RUNTIME_TESTS := $(O)/obj/selftests/runtime

$(RUNTIME_TESTS)/overflow_test.o: private EXTRA_FLAGS := -fstack-clash-protection
$(O)/selftests/runtime/overflow_test: private LDLIBS += -lm

# The compiler lists no header that it finds through -isystem.
$(RUNTIME_TESTS)/compat_test.o: $(wildcard lib/include/mark/*.h lib/include/mark/compat/*.h)
$(RUNTIME_TESTS)/compat_test.o: private EXTRA_FLAGS := \
	-isystem lib/include/mark/compat -finstrument-functions
