/* SPDX-License-Identifier: MIT */
/* The program's own functions, those that it does not export included. */
#ifndef MARK_RUN_SYMTAB_H
#define MARK_RUN_SYMTAB_H

#include <mark/base.h>

/* Calls @visit for each that has a symbol, perhaps twice. Needs no malloc. */
void symtab_visit(void (*visit)(const char *name, uintptr_t address));

#endif /* MARK_RUN_SYMTAB_H */
