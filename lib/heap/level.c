// SPDX-License-Identifier: MIT
/* Level 4's kind of default pool, alone here so that others can replace it. */
#include <mark/default.h>

const struct mark_pool_kind *mark_level_kind = MARK_KIND_FAT;
