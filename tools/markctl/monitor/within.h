/* SPDX-License-Identifier: MIT */
/* Finds the functions of --within as a program loads them. */
#ifndef MARKCTL_MONITOR_WITHIN_H
#define MARKCTL_MONITOR_WITHIN_H

#include "monitor/monitor.h"

struct within *within_new(struct run *run, const struct run_options *options);

/* How many functions of @object are to be diverted. */
uint32_t within_count(struct within *within, struct object *object);

/* Answers RUN_DIVERT. */
void within_divert(struct member *member, struct run_message *message);

/* The function that a stub stands for, if @frame is a stub's; or else 0. */
uint64_t within_stub_function(const struct image *image, uint64_t frame);

/* Where the code at @frame was before it was moved, or else @frame. */
uint64_t within_unmoved(const struct image *image, uint64_t frame);

/* Refuses a name that was never called, and says what could not be checked. */
void within_judge(struct monitor *monitor);

#endif /* MARKCTL_MONITOR_WITHIN_H */
