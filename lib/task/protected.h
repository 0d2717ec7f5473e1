/* SPDX-License-Identifier: MIT */
/* What interrupts need to know of a protected object. */
#ifndef MARK_TASK_PROTECTED_H
#define MARK_TASK_PROTECTED_H

#include <mark/protected.h>

/* Whether the calling thread is inside @object. */
bool mark_protected_inside(const struct mark_protected *object);

#endif /* MARK_TASK_PROTECTED_H */
