/* SPDX-License-Identifier: MIT */
/* The parts of the suite. */
#ifndef BENCH_POOLS_H
#define BENCH_POOLS_H

#include <mark/base.h>

MARK_BEGIN_DECLS

void bench_arenas(void);
void bench_collections(void);

MARK_END_DECLS

#endif /* BENCH_POOLS_H */
