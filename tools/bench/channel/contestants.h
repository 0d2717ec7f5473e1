/* SPDX-License-Identifier: MIT */
/* Each queue behind the same calls, so that none is inlined into its loop. */
#ifndef BENCH_CHANNEL_CONTESTANTS_H
#define BENCH_CHANNEL_CONTESTANTS_H

#include <mark/base.h>

MARK_BEGIN_DECLS

#define CAPACITY 1024
#define PRODUCERS_MAX 4

struct item {
	uint64_t sender;
	uint64_t number;
};

/**
 * struct contestant - A kind of queue
 * @who: Its name.
 * @is_single: Whether it allows only one producer.
 * @create: Makes one of about %CAPACITY items. It is never destroyed.
 * @join: Optional. Gives a producer a handle to use in the queue's place.
 * @push: Returns false if the queue is full.
 * @pop: Returns false if it is empty.
 */
struct contestant {
	const char *who;
	bool is_single;
	void *(*create)(void);
	void *(*join)(void *queue);
	bool (*push)(void *handle, const struct item *item);
	bool (*pop)(void *queue, struct item *item);
};

extern const struct contestant ours, ck_many, ck_single, jack, boost_many,
	boost_single, camel, camel_tokens;

void bench_latest(bool counts);

MARK_END_DECLS

#endif /* BENCH_CHANNEL_CONTESTANTS_H */
