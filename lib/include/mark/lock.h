/* SPDX-License-Identifier: MIT */
/* The library's lock, for the structures that callers hold. */
#ifndef MARK_LOCK_H
#define MARK_LOCK_H

#include <pthread.h>

struct mark_lock {
	pthread_mutex_t mutex;
};

#endif /* MARK_LOCK_H */
