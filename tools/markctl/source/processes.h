/* SPDX-License-Identifier: MIT */
/* The command and all its descendants: their news, and their records. */
#ifndef MARKCTL_SOURCE_PROCESSES_H
#define MARKCTL_SOURCE_PROCESSES_H

#include "cmd/options.h"

struct family;

/* Listens, or quits with the cause. What it learns goes into @run. */
struct family *family_new(struct run *run, const struct run_options *options);

/* The value of RUN_ENV_CHANNEL. */
const char *family_channel(const struct family *family);

/* Tells it that @pid has begun to run @path. */
void family_expect(struct family *family, int pid, const char *path);

/* Looks after the family until @fd can be read; false after @timeout_ms. */
bool family_tend(struct family *family, int fd, int timeout_ms);

/* Collects those that have ended. Do so before reaping: a zombie tells more. */
void family_catch_up(struct family *family);

/* From now on, what its members do is shutdown. */
void family_shut_down(struct family *family);

/* Collects the rest, notes each check that did not happen, and frees it. */
void family_finish(struct family *family);

#endif /* MARKCTL_SOURCE_PROCESSES_H */
