// SPDX-License-Identifier: GPL-2.0-only
/* A plug-in that brings the C++ runtime with it, and asks for too much. */
#include <new>

extern "C" int work(void)
{
	try {
		operator delete(operator new(std::size_t(1) << 50));
	} catch (const std::bad_alloc &) {
		return 1;
	}
	return 0;
}
