/* SPDX-License-Identifier: MIT */
/* The options of `markctl run`, `exec` and `attach`. */
#ifndef MARKCTL_MONITOR_OPTIONS_H
#define MARKCTL_MONITOR_OPTIONS_H

#include "judge/allow.h"
#include "run/protocol.h"

/* One --deadline. */
struct deadline {
	const char *text;
	const char *thread; /* a pattern, or NULL for all */
	uint64_t ns;
};

/* Each text is NULL unless it was given. Lists have one pattern a line. */
struct run_options {
	const char *seal;
	const char *late; /* never NULL */
	const char *forbid; /* never NULL: kinds, with commas between */
	const char *forbid_in_scope; /* the same inside a scope */
	const char *within;
	const char *threads;
	const char *match;
	const char *no_pin;
	const char *output;
	const char *deadline;
	GArray *deadlines; /* the same, as struct deadline; never NULL */
	struct allow_list *allow;
	unsigned int asked; /* the EVENT_BIT()s that --forbid gave, or 0 */
	uint64_t for_ns;
	bool follow;
	bool json; /* whether findings and the verdict are lines of JSON */
	struct run_plan plan;
};

extern const GOptionEntry run_option_entries[];
extern const GOptionEntry attach_option_entries[];

/*
 * Makes run_options_check() take the options as those of `markctl attach`.
 * @realtime says whether the process has a real-time thread.
 */
void run_options_for_attach(bool realtime);

/* Makes --follow the default. */
void run_options_follow(void);

/* Returns the options, or quits if they make no sense or cannot be met here. */
const struct run_options *run_options_check(void);

/* A bit for each of @patterns that @path, or its last part, matches. */
uint64_t options_match(const char *patterns, const char *path);

/* A bit for each of the sensors' kinds that makes up @event. */
uint32_t options_sensor_kinds(enum event event);

#endif /* MARKCTL_MONITOR_OPTIONS_H */
