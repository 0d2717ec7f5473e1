/* SPDX-License-Identifier: MIT */
/*
 * Settings: MARK_CONFIG, else the environment. None of these allocates, and a
 * value that makes no sense ends the program with the cause.
 */
#ifndef MARK_CORE_SETTINGS_H
#define MARK_CORE_SETTINGS_H

#include <mark/config.h>

enum mark_backend {
	MARK_BACKEND_AUTO,
	MARK_BACKEND_KERNEL,
	MARK_BACKEND_USER,
};

/* The program's MARK_CONFIG, or one with nothing set. */
const struct mark_config *mark_configured(void);

/* @configured unless it is 0, else the size in @variable, else 0. */
size_t mark_setting_size(size_t configured, const char *variable);

/* The policy, or 0 if neither the program nor MARK_LATE gives one. */
enum mark_late mark_setting_late(void);

/* The globs for mappings that mark_seal() leaves out, or NULL. */
const char *mark_setting_no_pin(void);

enum mark_backend mark_setting_backend(void);

/*
 * Reads @variable as @text from now on, and leaves the environment as it is for
 * the programs that this one starts. It takes two variables at most.
 */
void mark_setting_override(const char *variable, const char *text);

#endif /* MARK_CORE_SETTINGS_H */
