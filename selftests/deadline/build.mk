# SPDX-License-Identifier: GPL-2.0-only

selftests/deadline: $(O)/Documentation/examples/inversion
