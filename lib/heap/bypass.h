/* SPDX-License-Identifier: MIT */
/* Keeping the library's own malloc() calls out of the default pool. */
#ifndef MARK_HEAP_BYPASS_H
#define MARK_HEAP_BYPASS_H

/*
 * Between these, which nest, libmark-malloc serves this thread from the bypass
 * heap, which no observer hears of and no seal covers. Any thread may free or
 * resize such a block later.
 */
void mark_bypass_begin(void);
void mark_bypass_end(void);

#endif /* MARK_HEAP_BYPASS_H */
