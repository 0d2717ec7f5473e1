/* SPDX-License-Identifier: MIT */
/* What a frame does for its thread, where its name does not tell. */
#ifndef MARKCTL_SYMBOLS_ROLE_H
#define MARKCTL_SYMBOLS_ROLE_H

#include "symbols/binary.h"

/* The role of the frame at @address. @binary and the raw @symbol may be NULL. */
enum role role_at(struct binary *binary, const char *symbol, uint64_t address);

#endif /* MARKCTL_SYMBOLS_ROLE_H */
