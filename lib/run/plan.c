// SPDX-License-Identifier: MIT
/* What markctl asks of this process. */
#include "run/plan.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>

#include "core/error.h"
#include "core/settings.h"
#include "run/libc.h"

/* A script goes by its own name, and a program by what its caller gave it. */
static bool matches(const char *patterns)
{
	return !patterns ||
	       run_program_matches(patterns, (char *)getauxval(AT_EXECFN)) ||
	       run_program_matches(patterns, program_invocation_name);
}

static void read_plan(struct plan *to)
{
	const char *channel = secure_getenv(RUN_ENV_CHANNEL);
	const char *when = secure_getenv(RUN_ENV_SEAL);

	if (!channel || strlen(channel) != sizeof(to->channel) - 1)
		return;
	memcpy(to->channel, channel, sizeof(to->channel));
	memccpy(to->threads, secure_getenv(RUN_ENV_THREAD) ?: "", '\0',
		sizeof(to->threads) - 1);
	if (when && run_parse_when(when, &to->when))
		mark_quit(RUN_ENV_SEAL ": %s", mark_last_error());
	to->matched = matches(secure_getenv(RUN_ENV_MATCH));
	to->selective = *to->threads || to->when.kind == WHEN_REALTIME;
	to->holders = secure_getenv(RUN_ENV_HOLDERS);
}

const struct plan *plan(void)
{
	static struct plan known;
	static bool read;

	/* No second thread can be made before this, as that would allocate. */
	if (mark_unlikely(!read)) {
		read = true;
		read_plan(&known);
	}
	return &known;
}

EXPORTED bool mark_environment_ignored(void)
{
	return *plan()->channel && !plan()->matched;
}
