/* SPDX-License-Identifier: MIT */
/* A program's record, the module's watch on it, and the objects that it loads. */
#ifndef MARKCTL_MONITOR_IMAGE_H
#define MARKCTL_MONITOR_IMAGE_H

#include "monitor/monitor.h"

/* Makes the record of the program that @pid has begun. NULL, with errno, if not. */
struct image *image_new(struct monitor *monitor, uint32_t pid,
			const struct run_message *hello);

/* Has the module follow @member, which is the image's first, and its children. */
void image_watch(struct member *member);

/* Does the same for a @member whose target is open. Returns 0 or an errno. */
int image_start_monitor(struct member *member);

/* Gives @object, which was loaded as @name, the next id, and returns that. */
uint32_t image_list_object(struct image *image, struct object *object,
			   const char *name);

/* Answers RUN_OBJECT. */
void image_add_object(struct member *member, struct run_message *message);

/* The nodes of one of the record's trees, or of the module's. They may change. */
struct bytes image_tree(const struct image *image, enum run_tree tree);
struct bytes image_module_tree(const struct image *image,
			       enum markpool_monitor_tree tree);

/* Whether some process has the record mapped: a child may be yet to report. */
bool image_is_in_use(const struct image *image);

/*
 * A copy of markctl that is made next reads the trees only as far as they go now.
 * Later nodes may name objects and processes that it has not heard of.
 */
void image_measure_trees(struct image *image);

/* Makes the record this process's own, so that changes to it reach nobody. */
void image_make_private(struct image *image);

/* Keeps what has been recorded, and lets go of the rest. */
void image_retire(struct image *image);

#endif /* MARKCTL_MONITOR_IMAGE_H */
