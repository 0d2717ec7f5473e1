// SPDX-License-Identifier: GPL-2.0-only
/* Uses each form of new and delete, which an allocator such as jemalloc defines. */
#include <cstdint>
#include <new>

struct alignas(256) wide {
	char byte;
};

template <typename T> static bool cycle()
{
	static T *volatile kept[4];
	bool aligned = true;

	kept[0] = new T;
	kept[1] = new T[2];
	kept[2] = new (std::nothrow) T;
	kept[3] = new (std::nothrow) T[2];
	for (T *block : kept)
		aligned &= reinterpret_cast<uintptr_t>(block) % alignof(T) == 0;
	delete kept[0];
	delete[] kept[1];
	delete kept[2];
	delete[] kept[3];
	return aligned;
}

int main()
{
	return !cycle<int>() || !cycle<wide>();
}
