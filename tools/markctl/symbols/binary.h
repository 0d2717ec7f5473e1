/* SPDX-License-Identifier: MIT */
/* An ELF file, and where its functions lie. */
#ifndef MARKCTL_SYMBOLS_BINARY_H
#define MARKCTL_SYMBOLS_BINARY_H

#include <elfutils/libdwfl.h>

#include "symbols/identity.h"

struct binary;

/*
 * Reads @fd, which it takes over, and looks for debug files beside @path. Fails
 * if the file has another identity. Addresses are the file's own, with no bias.
 */
struct binary *binary_open(const char *path, int fd,
			   const struct identity *identity, GError **error);
void binary_close(struct binary *binary);

/* The raw name of the symbol whose extent holds @address, or NULL. */
const char *binary_symbol(struct binary *binary, uint64_t address);

/* The addresses for which binary_symbol() gives @name. */
struct symbol {
	const char *name;
	uint64_t start;
	uint64_t end;
	guint next; /* 0 to begin with */
};

/* Moves @symbol to the next by address. Returns false after the last. */
bool binary_next_symbol(struct binary *binary, struct symbol *symbol);

/* A function that can be called, under one of its names. */
struct function {
	const char *symbol; /* NULL if it has none */
	uint64_t start;
	uint64_t end;
	/* The part that its compiler set aside as seldom run, or zeroes. */
	uint64_t cold_start;
	uint64_t cold_end;
	int index; /* 0 to begin with */
};

/* Moves @function to the next in the symbol table. Returns false after the last. */
bool binary_next_function(struct binary *binary, struct function *function);

/* Returns false unless the unwind tables have a function that starts at @address. */
bool binary_function_at(struct binary *binary, uint64_t address,
			struct function *function);

/* Fills in the cold part of @function, which the two calls above do not. */
void binary_find_cold_part(struct binary *binary, struct function *function);

/* Where the function that holds @address starts, or @address if not known. */
uint64_t binary_entry(struct binary *binary, uint64_t address);

/* Whether @address is in the code to which a signal handler returns. */
bool binary_is_signal_frame(struct binary *binary, uint64_t address);

/* In role.c: the role of the frame at @address. @binary and @symbol may be NULL. */
enum role role_at(struct binary *binary, const char *symbol, uint64_t address);

/* Whether the function at @address has put anything on the stack by then. */
bool binary_has_frame(struct binary *binary, uint64_t address);

/* The symbol whose address the loader writes to @slot, or NULL. */
const char *binary_import(struct binary *binary, uint64_t slot);

/* Its architecture, such as EM_X86_64. */
unsigned int binary_machine(struct binary *binary);

/* The bytes at @address, and in @size how many there are. */
const uint8_t *binary_code(struct binary *binary, uint64_t address,
			   size_t *size);

/* Its debug information, from a separate file if need be, or NULL. */
Dwarf *binary_dwarf(struct binary *binary, Dwarf_Addr *bias);

#endif /* MARKCTL_SYMBOLS_BINARY_H */
