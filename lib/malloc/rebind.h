/* SPDX-License-Identifier: MIT */
/* Makes a lookup of malloc() in libc itself find ours. */
#ifndef MARK_MALLOC_REBIND_H
#define MARK_MALLOC_REBIND_H

__attribute__((visibility("hidden"))) void rebind_libc(void);

#endif /* MARK_MALLOC_REBIND_H */
