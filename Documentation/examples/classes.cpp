// SPDX-License-Identifier: MIT
/* A task fills a vector in a heap, inside a protected object, until it raises. */
#include <cstdio>
#include <vector>

#include <mark.hpp>
#include <mark/repr.h>

MARK_RANGE(key, 0, 127);

int main()
{
	mark_heap *heap = mark_heap_create("notes", 1 << 16, 0);
	std::vector<int, mark::allocator<int>> keys(heap);
	mark::protected_object guard;
	mark::task reader([&] {
		for (int byte : { 60, 64, 200 }) {
			mark::protected_scope inside(guard);

			keys.push_back(key_from(byte));
		}
	});

	try {
		reader.join();
	} catch (const mark::error &e) {
		mark::protected_scope inside(guard);

		std::printf("%zu keys, then %s\n", keys.size(), e.what());
	}
	return 0;
}
