/* SPDX-License-Identifier: MIT */
/* Makes a lookup of malloc() in libc itself find what the program calls. */
#ifndef MARK_MALLOC_DEEPBIND_H
#define MARK_MALLOC_DEEPBIND_H

__attribute__((visibility("hidden"))) void deepbind_redirect(void);

#endif /* MARK_MALLOC_DEEPBIND_H */
