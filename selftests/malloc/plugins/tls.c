// SPDX-License-Identifier: GPL-2.0-only
/* A plug-in with thread-local storage, which frees what libc allocated. */
#include <stdlib.h>
#include <string.h>

int work(void);

static __thread char storage[3000];

int work(void)
{
	free(realloc(strdup(storage), 100));
	return ++storage[0] != 0;
}
