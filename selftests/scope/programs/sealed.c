// SPDX-License-Identifier: GPL-2.0-only
/* Seals itself, and allocates inside a MARK_ALLOW_SCOPE; with an argument, after. */
#include <mark.h>
#include <mark/rt.h>

int main(int argc, char **argv)
{
	struct mark_pool *pool = mark_default_pool();

	if (mark_seal(0))
		return 1;
	{
		MARK_ALLOW_SCOPE;

		if (!mark_try_alloc(pool, 10))
			return 2;
	}
	return argc > 1 && mark_try_alloc(pool, 20) ? 4 : 0;
}
