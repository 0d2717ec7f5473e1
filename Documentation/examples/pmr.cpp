// SPDX-License-Identifier: MIT
/* A standard container on a bounded pool. */
#include <cstdio>
#include <vector>

#include <mark/pmr.hpp>

int main(void)
{
	mark_heap *heap = mark_heap_create("samples", 1 << 20, 0);

	if (!heap)
		return 1;
	mark::resource resource(heap);
	std::pmr::vector<float> samples(48000, &resource);

	try {
		samples.resize(480000);
	} catch (const std::bad_alloc &) {
		std::printf("the pool is full; still %zu samples\n",
			    samples.size());
	}
	return 0;
}
