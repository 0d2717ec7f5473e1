# SPDX-License-Identifier: GPL-2.0-only

selftests/live: $(O)/selftests/seal/programs/script $(O)/selftests/seal/static
