/* SPDX-License-Identifier: GPL-2.0-only */
/* Frames of C, to put between those of C++. */
#ifndef SELFTESTS_CXX_FRAMES_H
#define SELFTESTS_CXX_FRAMES_H

#include <mark.h>

MARK_BEGIN_DECLS

typedef void step_fn(void);

/* The test defines this: it appends the letter at @letter to its trail. */
void note(void *letter);

/* With -fexceptions, and without. Each try notes "T" if it catches. */
void c_try(step_fn *step);
void c_defer(step_fn *step, void (*call)(void *arg), const char *letter);
void c_protect(step_fn *step, struct mark_protected *object);
void c_raise(void);
void bare_try(step_fn *step);
void bare_defer(step_fn *step, void (*call)(void *arg), const char *letter);
void bare_protect(step_fn *step, struct mark_protected *object);
void bare_raise(void);

MARK_END_DECLS

#endif /* SELFTESTS_CXX_FRAMES_H */
