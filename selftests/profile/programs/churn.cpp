// SPDX-License-Identifier: GPL-2.0-only
/*
 * churn PLUGIN MS: loads and unloads, throws, and runs on a junk frame pointer,
 * all at once. Each is a place where a profiler that uses signals can hang.
 */
#include <cstdlib>
#include <dlfcn.h>
#include <stdexcept>
#include <thread>

#include "../spin.h"

/* Has no unwind table, and counts @turns down with @fp as its frame pointer. */
extern "C" void junk_loop(uint64_t turns, uint64_t fp);
#ifdef __aarch64__
__asm__(".text; .skip 64; .type junk_loop, %function; junk_loop:\n"
	"mov x2, x29; mov x29, x1; 1: subs x0, x0, 1; b.ne 1b; mov x29, x2; ret\n"
	".size junk_loop, . - junk_loop; .skip 64");
#else
__asm__(".text; .skip 64; .type junk_loop, @function; junk_loop:\n"
	"xchg %rsi, %rbp; 1: dec %rdi; jnz 1b; mov %rsi, %rbp; ret\n"
	".size junk_loop, . - junk_loop; .skip 64");
#endif

static const char *plugin;

static void load()
{
	if (dlclose(dlopen(plugin, RTLD_NOW)))
		abort();
}

static void raise_and_catch()
{
	try {
		throw std::runtime_error("expected");
	} catch (const std::exception &) {
	}
}

static void run_on_junk()
{
	for (uint64_t fp : { 1ULL, 0x7ffffffffff8ULL, 0xffffffff81000000ULL })
		junk_loop(100000, fp);
}

static void repeat(void (*step)(), uint64_t ms)
{
	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < ms * MS)
		step();
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	uint64_t ms = strtoul(argv[2], nullptr, 10);

	plugin = argv[1];
	std::thread threads[] = { std::thread(repeat, load, ms),
				  std::thread(repeat, raise_and_catch, ms),
				  std::thread(repeat, run_on_junk, ms) };
	for (auto &thread : threads)
		thread.join();
	return 0;
}
