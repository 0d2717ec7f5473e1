// SPDX-License-Identifier: MIT
/* Record components beside C bit-fields: a device register, and IPv4. */
#include <netinet/ip.h>

#include <mark/repr.h>

#include "bench.h"

#define COUNT 1024
#define PASSES 400

#define CONTROL(X)                     \
	X(enable, bool, 0, 0, 0)       \
	X(mode, unsigned, 0, 1, 3)     \
	X(divisor, unsigned, 0, 4, 15) \
	X(trim, signed, 0, 16, 21)     \
	X(level, unsigned, 0, 22, 31)
MARK_RECORD(control, CONTROL, 32, MARK_LOW_ORDER_FIRST);

struct control_fields {
	unsigned int enable : 1;
	unsigned int mode : 3;
	unsigned int divisor : 12;
	int trim : 6;
	unsigned int level : 10;
};

#define IPV4(X)                         \
	X(words, unsigned, 0, 4, 7)     \
	X(length, uint16_t, 2, 0, 15)   \
	X(fragment, unsigned, 6, 3, 15) \
	X(ttl, uint8_t, 8, 0, 7)        \
	X(source, uint32_t, 12, 0, 31)
MARK_RECORD(ipv4, IPV4, 160, MARK_HIGH_ORDER_FIRST);

/* Both sides work on the same memory. */
static union {
	struct control control[COUNT];
	struct control_fields control_fields[COUNT];
	struct ipv4 ipv4[COUNT];
	struct iphdr iphdr[COUNT];
} records __attribute__((aligned(64)));

static uint32_t values[COUNT];

/* Defines a timed loop: the statements see record `r` and a 12-bit `value`. */
#define LOOP(name, type, ...)                                               \
	static double name(const void *input __attribute__((unused)))       \
	{                                                                   \
		const uint64_t start = bench_now_ns();                      \
		for (int pass = 0; pass < PASSES; pass++) {                 \
			for (int i = 0; i < COUNT; i++) {                   \
				struct type *r = &records.type[i];          \
				uint32_t value = values[i];                 \
				__VA_ARGS__;                                \
				(void)value;                                \
				__asm__ volatile("" : : "r"(r) : "memory"); \
			}                                                   \
		}                                                           \
		return (double)(bench_now_ns() - start) / PASSES / COUNT;   \
	}

/* clang-format off */
LOOP(get_ours, control,
	bench_keep(control_get_enable(r) + control_get_mode(r) +
		control_get_divisor(r) + control_get_trim(r) +
		control_get_level(r)))
LOOP(get_fields, control_fields,
	bench_keep(r->enable + r->mode + r->divisor + r->trim + r->level))

LOOP(set_one_ours, control, control_set_level(r, value & 1023))
LOOP(set_one_fields, control_fields, r->level = value)

LOOP(set_all_ours, control,
	control_set_enable(r, value & 1);
	control_set_mode(r, value >> 3 & 7);
	control_set_divisor(r, value & 4095);
	control_set_trim(r, (int)(value & 63) - 32);
	control_set_level(r, value >> 2 & 1023))
LOOP(set_all_fields, control_fields,
	r->enable = value;
	r->mode = value >> 3;
	r->divisor = value;
	r->trim = (int)(value & 63) - 32;
	r->level = value >> 2)

LOOP(checked_ours, control, control_set_divisor(r, value))
LOOP(checked_fields, control_fields,
	if (value > 4095)
		abort();
	r->divisor = value)

LOOP(decode_ours, ipv4,
	bench_keep(ipv4_get_words(r) + ipv4_get_length(r) + ipv4_get_fragment(r) +
		ipv4_get_ttl(r) + ipv4_get_source(r)))
LOOP(decode_fields, iphdr,
	bench_keep(r->ihl + ntohs(r->tot_len) + (ntohs(r->frag_off) & IP_OFFMASK) +
		r->ttl + ntohl(r->saddr)))

LOOP(encode_ours, ipv4,
	ipv4_set_words(r, value & 15);
	ipv4_set_length(r, (uint16_t)value);
	ipv4_set_fragment(r, value & IP_OFFMASK);
	ipv4_set_ttl(r, (uint8_t)value);
	ipv4_set_source(r, value))
LOOP(encode_fields, iphdr,
	r->ihl = value;
	r->tot_len = htons(value);
	r->frag_off = (r->frag_off & ~htons(IP_OFFMASK)) | htons(value & IP_OFFMASK);
	r->ttl = value;
	r->saddr = htonl(value))
/* clang-format on */

static void compare(const char *workload, double (*ours)(const void *),
		    double (*fields)(const void *))
{
	const struct bench_case cases[] = {
		{ "markpool", ours, NULL },
		{ "bit-fields", fields, NULL },
	};

	bench_compare("record", workload, "ns", cases, BENCH_COUNT(cases));
}

int main(void)
{
	for (int i = 0; i < COUNT; i++)
		values[i] = lrand48() % 4096;
	compare("register, get all", get_ours, get_fields);
	compare("register, set one", set_one_ours, set_one_fields);
	compare("register, set all", set_all_ours, set_all_fields);
	compare("register, checked", checked_ours, checked_fields);
	compare("IPv4, get five", decode_ours, decode_fields);
	compare("IPv4, set five", encode_ours, encode_fields);
	return 0;
}
