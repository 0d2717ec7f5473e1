// SPDX-License-Identifier: GPL-2.0-only
/* Seals at the lowest level, where the default pool is an arena. */
#define MARK_SM 0
#define MARK_EX 0

#include <mark.h>

int main(int argc, char **argv)
{
	struct mark_pool *pool = mark_default_pool();

	if (!mark_try_alloc(pool, 100) ||
	    mark_seal(argc > 1 ? MARK_SEAL_REUSE : 0))
		return 1;
	if (!mark_try_alloc(pool, 100) != (argc == 1))
		return 2;
	return mark_try_alloc(pool, 64 << 20) ? 3 : 0;
}
