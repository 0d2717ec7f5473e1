/* SPDX-License-Identifier: MIT */
/* Lets markctl take and free much memory without holding up a real-time thread. */
#ifndef MARKCTL_PAGE_BATCH_H
#define MARKCTL_PAGE_BATCH_H

#include <stddef.h>

/*
 * Between these calls, the kernel finds the caller's pages in small batches. A
 * timer interrupts the caller meanwhile. The pairs may nest, but not span a fork.
 */
void page_batch_limit(void);
void page_batch_unlimit(void);

/* As posix_fallocate() of the first @bytes of @fd, in small batches. */
int page_batch_allocate(int fd, size_t bytes);

/* Makes free() give no page back to the kernel, for page_batch_exit() to do. */
void page_batch_defer_frees(void);

/* As _exit(), but frees memory in small batches first. No other thread may wake. */
__attribute__((noreturn)) void page_batch_exit(int status);

#endif /* MARKCTL_PAGE_BATCH_H */
