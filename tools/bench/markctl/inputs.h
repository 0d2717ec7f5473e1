/* SPDX-License-Identifier: MIT */
/* Made-up profiles and runs, over the real code that this process has loaded. */
#ifndef BENCH_MARKCTL_INPUTS_H
#define BENCH_MARKCTL_INPUTS_H

#include <stdint.h>

/* Writes the files "profile" and "run" in @directory, with the same samples. */
void write_profiled(const char *directory, uint32_t samples);

/* Writes "run", with @count late allocations from some @count / 2 stacks. */
void write_late(const char *directory, uint32_t count);

/* Writes "run", with @loops that each keep four overruns of a thousand spans. */
void write_overruns(const char *directory, uint32_t loops);

#endif /* BENCH_MARKCTL_INPUTS_H */
