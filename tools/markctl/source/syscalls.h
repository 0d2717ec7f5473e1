/* SPDX-License-Identifier: MIT */
/* The names of this machine's system calls. */
#ifndef MARKCTL_SOURCE_SYSCALLS_H
#define MARKCTL_SOURCE_SYSCALLS_H

#include "model.h"

/* "write", or "syscall 999" for one that the headers lacked. @run owns it. */
const char *syscall_name(struct run *run, uint32_t number);

#endif /* MARKCTL_SOURCE_SYSCALLS_H */
