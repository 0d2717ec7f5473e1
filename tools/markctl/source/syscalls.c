// SPDX-License-Identifier: MIT
/* The names of this machine's system calls. */
#include "source/syscalls.h"

#include <asm/unistd.h>

#include "text.h"

#define SYSCALL(name) { __NR_##name, #name },

/* The build lists what <asm/unistd.h> defines. */
static const struct {
	uint32_t number;
	const char *name;
} syscalls[] = {
#include <syscalls.inc>
};

const char *syscall_name(struct run *run, uint32_t number)
{
	for (size_t at = 0; at < G_N_ELEMENTS(syscalls); at++)
		if (syscalls[at].number == number)
			return run_text(run, syscalls[at].name);
	return run_text(run, text_format("syscall %u", number).text);
}
