/* SPDX-License-Identifier: MIT */
/* From a symbol to the name that people know. */
#ifndef MARKCTL_SYMBOLS_DEMANGLE_H
#define MARKCTL_SYMBOLS_DEMANGLE_H

#include <stdbool.h>

/* Whether @symbol is the part of a function that was set aside as seldom run. */
bool symbol_is_cold(const char *symbol);

/* "Arm::update", with no parameters or version. The result is to be freed. */
char *demangle(const char *symbol);

/* The same, with the types of its parameters. */
char *demangle_signature(const char *symbol);

/*
 * The longest word of @text that a symbol is sure to have if its demangled name
 * has it, or "". Looking for that is far quicker than demangling. To be freed.
 */
char *demangle_clue(const char *text);

#endif /* MARKCTL_SYMBOLS_DEMANGLE_H */
