/* SPDX-License-Identifier: MIT */
/* The objects that the process has loaded, now or earlier. */
#ifndef MARK_UNWIND_OBJECTS_H
#define MARK_UNWIND_OBJECTS_H

#include <common/codemap.h>

/**
 * struct mark_objects - The object list, which the loader's lock guards
 * @map: The objects' code and tables. Anyone may read it without the lock.
 * @records: Their records. Those that @map counts never change.
 * @uploaded_start: Where the module was last told that each is.
 *
 * The seal pins all that is accessible, so each array is accessible only as far
 * as @map counts objects.
 */
struct mark_objects {
	struct markpool_codemap map;
	const struct markpool_object *records[MARKPOOL_MAX_OBJECTS];
	__u64 uploaded_start[MARKPOOL_MAX_OBJECTS];
};

/* NULL until the first refresh, so that other programs do not pay for it. */
struct mark_objects *mark_objects(void);

/* Brings the module's copy up to date, if this process has given it one. */
int mark_objects_sync(void);

#endif /* MARK_UNWIND_OBJECTS_H */
