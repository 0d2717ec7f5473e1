// SPDX-License-Identifier: MIT
/* A set of hashes, of a fixed size, that a process shares with its children. */
#include "seen.h"

#include <glib.h>
#include <sys/mman.h>

#define SLOTS (1 << 16)

struct seen {
	/* 0 is free, so each hash is stored as an odd one. */
	uint64_t slots[SLOTS];
	uint32_t count;
};

struct seen *seen_new(void)
{
	struct seen *seen = mmap(NULL, sizeof(*seen), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (seen == MAP_FAILED)
		g_error("out of memory");
	return seen;
}

static uint64_t *find(struct seen *seen, uint64_t hash)
{
	uint16_t at = hash >> 48;

	while (seen->slots[at] && seen->slots[at] != (hash | 1))
		at++;
	return &seen->slots[at];
}

bool seen_has(struct seen *seen, uint64_t hash)
{
	return *find(seen, hash);
}

bool seen_is_full(const struct seen *seen)
{
	return seen->count >= SEEN_MAX;
}

bool seen_add(struct seen *seen, uint64_t hash)
{
	uint64_t *slot = find(seen, hash);

	if (*slot || seen_is_full(seen))
		return false;
	*slot = hash | 1;
	seen->count++;
	return true;
}

uint64_t hash_number(uint64_t hash, uint64_t number)
{
	hash = (hash ^ number) * 0x9e3779b97f4a7c15 + 1;
	return (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
}

uint64_t hash_text(uint64_t hash, const char *text)
{
	for (; text && *text; text++)
		hash = hash_number(hash, (uint8_t)*text);
	return hash_number(hash, 0);
}
