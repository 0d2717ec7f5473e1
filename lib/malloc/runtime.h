/* SPDX-License-Identifier: MIT */
/* What operator new needs of the program's C++ runtime. */
#ifndef MARK_MALLOC_RUNTIME_H
#define MARK_MALLOC_RUNTIME_H

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* For a runtime that came later, with a plug-in: look where @caller would. */
void *runtime_find(const void *caller, const char *name);

/* Whether this thread is under a seal, and is constructing what it will throw. */
bool runtime_building_exception(void);

#pragma GCC visibility pop

#endif /* MARK_MALLOC_RUNTIME_H */
