# SPDX-License-Identifier: MIT
# libmark-malloc.so

MALLOC_OBJECTS := $(call objects,$(wildcard lib/malloc/*.c))

# Or the compiler would turn the body of calloc() into a call of calloc().
$(MALLOC_OBJECTS): private EXTRA_FLAGS := -fno-builtin-malloc \
	-fno-builtin-free -fexceptions -falign-functions=64

all: $(O)/libmark-malloc.so

$(O)/libmark-malloc.so: $(MALLOC_OBJECTS) $(O)/libmark.so \
		lib/malloc/libmark-malloc.map
	$(link_library)
