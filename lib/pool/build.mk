# SPDX-License-Identifier: MIT
# A heap keeps its records in memory that it tells AddressSanitizer to forbid.

HEAP_OBJECTS := $(call objects,$(wildcard $(addprefix lib/pool/, \
	slim*.c heap*.c fat*.c)))

$(HEAP_OBJECTS): private EXTRA_FLAGS := -fno-sanitize=address
