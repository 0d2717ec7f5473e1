# SPDX-License-Identifier: GPL-2.0-only

selftests/install: $(O)/deb/built examples
