// SPDX-License-Identifier: GPL-2.0-only
/* A hardware interface that copies a joint's name without meaning to. */
#include <cstring>
#include <string>

static std::string joint;
static volatile char seen;
static thread_local volatile std::size_t name_room = 40;
[[maybe_unused]] static const std::string greeting(name_room, ' ');

static inline void look_at(std::string name)
{
	__asm__ volatile("" : : "r"(name.data()) : "memory");
	seen = name[0];
}

extern "C" void configure(const char *name)
{
	joint.assign(name, strnlen(name, name_room));
}

extern "C" void read_joint()
{
	look_at(joint); // first copy
}

extern "C" void write_joint()
{
	look_at(joint); // second copy
	seen = 0;
}
