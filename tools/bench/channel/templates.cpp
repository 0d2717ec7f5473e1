// SPDX-License-Identifier: MIT
/* The queues that are written in C++. None of these calls allocates. */
#include <boost/lockfree/queue.hpp>
#include <boost/lockfree/spsc_queue.hpp>
#include <concurrentqueue/concurrentqueue.h>

#include "contestants.h"

namespace
{
using capacity = boost::lockfree::capacity<CAPACITY>;
using camel_queue = moodycamel::ConcurrentQueue<item>;

template <class Queue>
constexpr contestant from_boost(const char *who, bool is_single)
{
	return { who,
		 is_single,
		 []() -> void * { return new Queue; },
		 nullptr,
		 [](void *queue, const item *in) {
			 return static_cast<Queue *>(queue)->push(*in);
		 },
		 [](void *queue, item *out) {
			 return static_cast<Queue *>(queue)->pop(*out);
		 } };
}

struct camel_producer {
	camel_queue &queue;
	moodycamel::ProducerToken token{ queue };
};

void *camel_create()
{
	return new camel_queue(CAPACITY, PRODUCERS_MAX, PRODUCERS_MAX);
}

void *camel_join(void *queue)
{
	return new camel_producer{ *static_cast<camel_queue *>(queue) };
}

bool camel_push(void *queue, const item *in)
{
	return static_cast<camel_queue *>(queue)->try_enqueue(*in);
}

bool camel_push_with_token(void *handle, const item *in)
{
	auto *producer = static_cast<camel_producer *>(handle);

	return producer->queue.try_enqueue(producer->token, *in);
}

bool camel_pop(void *queue, item *out)
{
	return static_cast<camel_queue *>(queue)->try_dequeue(*out);
}
} /* namespace */

const contestant boost_many =
	from_boost<boost::lockfree::queue<item, capacity>>("Boost", false);
const contestant boost_single =
	from_boost<boost::lockfree::spsc_queue<item, capacity>>("Boost-spsc",
								true);
const contestant camel = { "moodycamel", false,	     camel_create,
			   nullptr,	 camel_push, camel_pop };
const contestant camel_tokens = { "moodycamel-tokens",	 false,
				  camel_create,		 camel_join,
				  camel_push_with_token, camel_pop };
