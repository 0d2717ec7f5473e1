// SPDX-License-Identifier: GPL-2.0-only
/* Replaces operator new: with a buffer of its own if OWN, else with malloc. */
#include <cstdlib>
#include <new>

alignas(16) static char buffer[4096];
static std::size_t used;

void *operator new(std::size_t bytes)
{
	used += (bytes + 15) / 16 * 16;
	return OWN ? buffer + sizeof(buffer) - used : std::malloc(bytes);
}

int main()
{
	return *new int(0);
}
