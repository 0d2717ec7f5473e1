/* SPDX-License-Identifier: MIT */
/* C++'s new and delete. */
#ifndef MARK_MALLOC_NEW_H
#define MARK_MALLOC_NEW_H

/*
 * If a wrapper of malloc() stands in front of this library, makes new and
 * delete go through it, as those of the C++ runtime would.
 */
__attribute__((visibility("hidden"))) void new_follow_wrapper(void);

#endif /* MARK_MALLOC_NEW_H */
