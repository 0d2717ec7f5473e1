// SPDX-License-Identifier: GPL-2.0-only
/* Code to be named: a template that is inlined twice over, and a static. */
#include <cstdio>
#include <cstdlib>

namespace shapes
{
template <typename T> struct Box {
	__attribute__((always_inline)) T *make(int count)
	{
		return static_cast<T *>(calloc(count, sizeof(T))); /* make */
	}
};

__attribute__((always_inline)) inline void fill(int count)
{
	printf("%p\n", Box<long>().make(count)); /* fill */
}

__attribute__((noinline)) int draw(int count)
{
	fill(count); /* draw */
	return count;
}
} // namespace shapes

static __attribute__((noinline)) int nameless(int count)
{
	return puts("one") + puts("two") + count;
}

int main(int argc, char **argv)
{
	return shapes::draw(argc) + nameless(argc) + !argv;
}
