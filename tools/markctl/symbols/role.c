// SPDX-License-Identifier: MIT
/*
 * What a frame does for its thread, where its name does not tell.
 *
 * The routine of a std::thread calls the thread's function, and then deletes
 * the state that held it. After tail calls or inlining, a free in either has
 * the routine as its caller. But only the deletion is followed by the return.
 */
#include "symbols/binary.h"

/* An instruction, by its first four bytes as a little-endian word. */
struct instruction {
	uint32_t mask;
	uint32_t bits;
	uint8_t length;
	bool last; /* the function does no more after it */
};

/* What may come between a function's last call and its return. */
static const struct instruction epilogue[] = {
#ifdef __aarch64__
	{ 0xffffffff, 0xd2800000, 4, false }, /* mov x0, #0 */
	{ 0xffffffff, 0xaa1f03e0, 4, false }, /* mov x0, xzr */
	{ 0xfa4003e0, 0xa84003e0, 4, false }, /* ldp from the stack */
	{ 0xfa4003e0, 0x684003e0, 4, false }, /* the same, of doubles */
	{ 0xfac003e0, 0xf84003e0, 4, false }, /* ldr from the stack */
	{ 0xff8003ff, 0x910003ff, 4, false }, /* add sp, sp, #N */
	{ 0xffffffff, 0xd50323bf, 4, false }, /* autiasp */
	{ 0xffffffff, 0xd65f03c0, 4, true }, /* ret */
#else
	{ 0x0000ffff, 0x0000c031, 2, false }, /* xor %eax, %eax */
	{ 0x00ffffff, 0x00c48348, 4, false }, /* add $N, %rsp */
	{ 0x00ffffff, 0x00c48148, 7, false }, /* the same, with a long N */
	{ 0x00ffffff, 0x00658d48, 4, false }, /* lea N(%rbp), %rsp */
	{ 0x000000f8, 0x00000058, 1, false }, /* pop */
	{ 0x0000f8ff, 0x00005841, 2, false }, /* pop, of %r8 and above */
	{ 0x000000ff, 0x000000c9, 1, false }, /* leave */
	{ 0x000000ff, 0x000000c3, 1, true }, /* ret */
#endif
};

static const struct instruction *decode(const uint8_t *code, size_t size)
{
	uint32_t word = 0;

	memcpy(&word, code, MIN(size, sizeof(word)));
	for (size_t i = 0; i < G_N_ELEMENTS(epilogue); i++)
		if ((word & epilogue[i].mask) == epilogue[i].bits &&
		    epilogue[i].length <= size)
			return &epilogue[i];
	return NULL;
}

/* A function that reads the stack protector's canary after a call is returning. */
static bool checks_canary(const uint8_t *code, size_t size)
{
	static const char load[] = "\x64\x48\x8b\x04\x25\x28\0\0\0";

	return size >= sizeof(load) && !memcmp(code, load, sizeof(load) - 1);
}

static bool only_returns(struct binary *binary, uint64_t address)
{
	size_t size;
	const uint8_t *code = binary_code(binary, address, &size);
	const struct instruction *next;

	while (size && (next = decode(code, size))) {
		if (next->last)
			return true;
		code += next->length;
		size -= next->length;
	}
	return checks_canary(code, size);
}

/* Knows the routine of libstdc++, and that of libc++ in any inline namespace. */
static bool is_thread_routine(const char *symbol)
{
	return g_str_has_prefix(symbol, "execute_native_thread_routine") ||
	       (g_str_has_prefix(symbol, "_ZNSt") &&
		g_pattern_match_simple("_ZNSt?__*14__thread_proxy*EPvS*",
				       symbol));
}

enum role role_at(struct binary *binary, const char *symbol, uint64_t address)
{
	if (!binary)
		return ROLE_UNKNOWN;
	if (!symbol || strstr(symbol, "restore") || strstr(symbol, "sigreturn"))
		return binary_is_signal_frame(binary, address) ? ROLE_SIGNAL :
								 ROLE_NONE;
	/* A caller's address is that of the last byte of its call. */
	return is_thread_routine(symbol) && only_returns(binary, address + 1) ?
		       ROLE_THREAD_END :
		       ROLE_NONE;
}
