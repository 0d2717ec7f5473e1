/* SPDX-License-Identifier: MIT */
/*
 * Representation clauses: types whose layout is exact, and whose values are
 * checked. These headers work without libmark.
 */
#ifndef MARK_REPR_H
#define MARK_REPR_H

#include <mark/repr/address.h>
#include <mark/repr/array.h>
#include <mark/repr/enum.h>
#include <mark/repr/fixed.h>
#include <mark/repr/range.h>
#include <mark/repr/record.h>
#include <mark/repr/register.h>

#endif /* MARK_REPR_H */
