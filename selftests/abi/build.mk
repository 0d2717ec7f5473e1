# SPDX-License-Identifier: GPL-2.0-only
# These tests use the bare ioctls, through the helpers in abi.c and system.c.

$(call programs,$(call program_sources,selftests/abi)): \
	$(call objects,selftests/abi/abi.c selftests/abi/system.c)

$(O)/selftests/abi/walk_test: \
	$(call objects,selftests/abi/model.c selftests/abi/walker.c)
