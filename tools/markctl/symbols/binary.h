/* SPDX-License-Identifier: MIT */
/* An ELF file: its identity, and where its functions lie. */
#ifndef MARKCTL_SYMBOLS_BINARY_H
#define MARKCTL_SYMBOLS_BINARY_H

#include <elfutils/libdwfl.h>

#include "symbols/symbols.h"

struct binary;

/* Addresses in the result are the file's own, with no load bias. */
struct binary *binary_open(const char *path, GError **error);
void binary_close(struct binary *binary);

bool binary_is(const struct binary *binary, const struct identity *identity);

/* The raw name of the symbol whose extent holds @address, or NULL. */
const char *binary_symbol(struct binary *binary, uint64_t address);

/* Where the function that holds @address starts, or @address if not known. */
uint64_t binary_entry(struct binary *binary, uint64_t address);

/* Its debug information, from a separate file if need be, or NULL. */
Dwarf *binary_dwarf(struct binary *binary, Dwarf_Addr *bias);

#endif /* MARKCTL_SYMBOLS_BINARY_H */
