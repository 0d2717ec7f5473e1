# SPDX-License-Identifier: MIT
# A heap keeps its records in memory that it tells AddressSanitizer to forbid.

HEAP_OBJECTS := $(call lib_objects,$(wildcard lib/heap/*.c lib/heap/*/*.c))

$(HEAP_OBJECTS): private EXTRA_FLAGS := -fno-sanitize=address
