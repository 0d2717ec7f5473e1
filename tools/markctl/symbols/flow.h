/* SPDX-License-Identifier: MIT */
/* Follows the branches of a function's machine code. */
#ifndef MARKCTL_SYMBOLS_FLOW_H
#define MARKCTL_SYMBOLS_FLOW_H

#include "symbols/binary.h"

/*
 * Whether the instruction that holds @from can be followed by the one that holds
 * @to, before their function returns. If the two are one, it is then in a loop.
 */
bool flow_leads_to(struct binary *binary, uint64_t from, uint64_t to);

#endif /* MARKCTL_SYMBOLS_FLOW_H */
