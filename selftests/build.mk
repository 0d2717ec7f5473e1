# SPDX-License-Identifier: GPL-2.0-only
# Test programs, the programs that tests drive, and the manual's examples.
#
# DIR/NAME.c or .cpp becomes $(O)/DIR/NAME, linked with libmark.a. In an area's
# build.mk, a rule with a recipe overrides that; one without adds objects. What
# else the area's tests need goes in as prerequisites of "selftests/AREA".

HARNESS := $(O)/kselftest/kselftest_harness.h

program_sources = $(wildcard $(addprefix $(1)/,*_test.c *_test.cpp \
	programs/*.c programs/*.cpp))
programs = $(addprefix $(O)/,$(basename $(1)))

TEST_AREAS := $(patsubst %/,%,$(wildcard selftests/*/))
EXAMPLES := $(call programs,$(wildcard Documentation/examples/*.c \
	Documentation/examples/*.cpp))

.PHONY: selftests examples $(TEST_AREAS)
selftests: $(TEST_AREAS)
examples: $(EXAMPLES)
$(foreach area,$(TEST_AREAS),$(eval \
	$(area): $(call programs,$(call program_sources,$(area)))))

# The harness allows a test 30 s, which an emulated debug kernel can exceed.
$(HARNESS):
	$(call say,COPY) from=$$(tools/guest/kernel source)/tools/testing/selftests && \
	cp "$$from/kselftest.h" $(@D) && \
	sed '/define TEST_TIMEOUT_DEFAULT/s/30/900/' "$$from/$(@F)" >$@

$(call objects,$(wildcard selftests/*/*.c selftests/*/*.cpp)): | $(HARNESS)
$(O)/obj/selftests/%.o: private override CPPFLAGS += -Iselftests \
	-isystem $(dir $(HARNESS))
# The harness's fixtures define functions that have no prototype.
$(O)/obj/selftests/%.o: private override CFLAGS += -Wno-missing-prototypes

$(call programs,$(wildcard selftests/*/*.cpp selftests/*/programs/*.cpp \
	Documentation/examples/*.cpp)): private override CC = $(CXX)

$(O)/obj/Documentation/examples/ros2.o: private EXTRA_FLAGS := \
	-isystem /usr/include/rcutils
$(O)/Documentation/examples/ros2: private LDLIBS := -lrcutils

$(O)/selftests/%: $(O)/obj/selftests/%.o $(O)/libmark.a
	$(link)

$(O)/Documentation/examples/%: $(O)/obj/Documentation/examples/%.o $(O)/libmark.a
	$(link)
