# SPDX-License-Identifier: GPL-2.0-only
# The tests are linked with libmark-malloc.so; the programs get it by preload.

MALLOC_TESTS := $(call programs,$(wildcard selftests/malloc/*_test.c \
	selftests/malloc/*_test.cpp))

# The tests break the rules on purpose, and the compiler must make every call.
$(O)/obj/selftests/malloc/%.o: private EXTRA_FLAGS := -fPIC -fno-builtin \
	-U_FORTIFY_SOURCE -Wno-alloc-size-larger-than -Wno-use-after-free \
	-Wno-free-nonheap-object -Wno-unused-result

$(MALLOC_TESTS): private LDLIBS := -Wl,-rpath,'$$ORIGIN/../..'
$(MALLOC_TESTS): private override LDFLAGS += -Wl,--no-as-needed
$(MALLOC_TESTS): $(O)/%: $(O)/obj/%.o $(O)/libmark-malloc.so $(O)/libmark.so
	$(link)

selftests/malloc: $(addprefix $(O)/selftests/malloc/,tls.so throwing.so \
	wrapper.so forwarder.so)

$(O)/selftests/malloc/throwing.so: private override CC = $(CXX)
$(O)/selftests/malloc/%.so: private LDLIBS := -shared
$(O)/selftests/malloc/%.so: $(O)/obj/selftests/malloc/plugins/%.o
	$(link)
