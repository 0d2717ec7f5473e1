/* SPDX-License-Identifier: MIT */
/* A set of hashes, of a fixed size, that a process shares with its children. */
#ifndef MARKCTL_SEEN_H
#define MARKCTL_SEEN_H

#include <stdbool.h>
#include <stdint.h>

#define SEEN_MAX 50000

struct seen;

struct seen *seen_new(void);
bool seen_has(struct seen *seen, uint64_t hash);
bool seen_is_full(const struct seen *seen);

/* Returns whether @hash is new and found room. Only one process may add at a time. */
bool seen_add(struct seen *seen, uint64_t hash);

/* These return @hash with one more item mixed in. @text may be NULL. */
uint64_t hash_number(uint64_t hash, uint64_t number);
uint64_t hash_text(uint64_t hash, const char *text);

#endif /* MARKCTL_SEEN_H */
