// SPDX-License-Identifier: MIT
/* A set of threads, in bounded memory. */
#include "cycles/roster.h"

#include <sys/param.h>

/* The kernel's PID_MAX_LIMIT. */
#define MAX_TIDS (1U << 22)

struct roster {
	struct catalog *catalog;
	GHashTable *names;
	uint8_t tids[MAX_TIDS / NBBY];
};

struct roster *roster_new(struct catalog *catalog)
{
	struct roster *roster = g_new0(struct roster, 1);

	roster->catalog = catalog;
	roster->names = g_hash_table_new(NULL, NULL);
	return roster;
}

void roster_free(struct roster *roster)
{
	g_hash_table_unref(roster->names);
	g_free(roster);
}

void roster_add(struct roster *roster, const struct markpool_activity *who)
{
	setbit(roster->tids, who->own_tid % MAX_TIDS);
	g_hash_table_add(roster->names,
			 (char *)catalog_name(roster->catalog, who->task.name,
					      sizeof(who->task.name)));
}

bool roster_has(const struct roster *roster, uint32_t tid, const char *name)
{
	return tid ? isset(roster->tids, tid % MAX_TIDS) :
		     g_hash_table_contains(roster->names, name);
}
