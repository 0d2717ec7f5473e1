# SPDX-License-Identifier: GPL-2.0-only
# markpool.ko, in $(O)/module/NAME for a guest kernel (make module-NAME), and in
# $(O)/module/RELEASE for KDIR or the running kernel (make module).

KVER ?= $(shell uname -r)
KDIR ?= /lib/modules/$(KVER)/build
MODULE_RELEASE = $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' \
	$(KDIR)/include/generated/utsrelease.h)

# $(call kbuild,KERNEL_BUILD_DIRECTORY,NAME[,VARIABLES])
#
# Before Linux 6.13 Kbuild writes beside the sources, so it gets a tree of links
# to them. Our own variables, such as O and CFLAGS, mean other things there;
# KBUILD_FLAGS passes some on purpose.
kbuild = @mkdir -p $(O)/module/$(2) && exec 9>$(O)/module/$(2).lock && flock 9 && \
	find $(O)/module/$(2) -xtype l -delete && \
	cp -rsf $(abspath Kbuild common module uapi) $(O)/module/$(2) && \
	env -u MAKEFLAGS -u O -u CC -u CFLAGS -u CPPFLAGS -u LDFLAGS -u V \
	make $(if $(V),V=1,-s) -j$$(nproc) -C $(1) M=$(abspath $(O))/module/$(2) \
	CONFIG_DEBUG_INFO_BTF_MODULES= $(if $(WERROR),KCFLAGS=-Werror) \
	$(3) $(KBUILD_FLAGS) modules

.PHONY: module FORCE
all: $(if $(wildcard $(KDIR)/Makefile),module)
ifneq ($(origin KDIR)$(origin KVER),filefile)
all: module
endif

module:
	@test -e $(KDIR)/Makefile || { echo "No kernel headers in $(KDIR):" \
		"install linux-headers-$(KVER), or set KDIR." >&2; exit 1; }
	$(call kbuild,$(KDIR),$(MODULE_RELEASE))

module-%: FORCE
	@tools/guest/kernel $* >/dev/null
	$(call kbuild,"$$(tools/guest/kernel $*)/build",$*,MARKPOOL_FOR_GUEST=1)
