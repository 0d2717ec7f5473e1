// SPDX-License-Identifier: MIT
/* Decodes an IPv4 header, changes it, and is refused a value too large. */
#include <mark/repr.h>

#define PROTOCOLS(X) X(ICMP, 1) X(TCP, 6) X(UDP, 17)
MARK_ENUM(protocol, PROTOCOLS);
MARK_RANGE(header_words, 5, 15);
MARK_PACKED_ARRAY(quad, uint8_t, 4, MARK_HIGH_ORDER_FIRST);

/* Name, type, byte position, first bit, last bit. */
#define IPV4(X)                          \
	X(version, unsigned, 0, 0, 3)    \
	X(words, header_words, 0, 4, 7)  \
	X(dscp, unsigned, 1, 0, 5)       \
	X(ecn, unsigned, 1, 6, 7)        \
	X(length, uint16_t, 2, 0, 15)    \
	X(id, uint16_t, 4, 0, 15)        \
	X(dont_fragment, bool, 6, 1, 1)  \
	X(more_fragments, bool, 6, 2, 2) \
	X(fragment, unsigned, 6, 3, 15)  \
	X(ttl, uint8_t, 8, 0, 7)         \
	X(protocol, protocol, 9, 0, 7)   \
	X(checksum, uint16_t, 10, 0, 15) \
	X(source, quad, 12, 0, 31)       \
	X(destination, quad, 16, 0, 31)
MARK_RECORD(ipv4, IPV4, 160, MARK_HIGH_ORDER_FIRST);

static void print_address(const char *label, struct quad address)
{
	printf("%s %d.%d.%d.%d\n", label, quad_get(&address, 0),
	       quad_get(&address, 1), quad_get(&address, 2),
	       quad_get(&address, 3));
}

int main(void)
{
	struct ipv4 header = { { 0x45, 0x00, 0x00, 0x54, 0x1c, 0x46, 0x40,
				 0x00, 0x40, 0x11, 0x32, 0x17, 0xc0, 0x00,
				 0x02, 0x01, 0xc6, 0x33, 0x64, 0x07 } };

	if (!ipv4_valid(&header))
		return 1;
	printf("IPv%u, %d bytes of %s%s\n", ipv4_get_version(&header),
	       ipv4_get_length(&header),
	       protocol_image(ipv4_get_protocol(&header)),
	       ipv4_get_dont_fragment(&header) ? ", do not fragment" : "");
	print_address("from", ipv4_get_source(&header));
	print_address("to", ipv4_get_destination(&header));

	ipv4_set_ttl(&header, ipv4_get_ttl(&header) - 1);
	if (ipv4_try_set_ttl(&header, 256) == -ERANGE)
		printf("256 refused; the TTL is %d\n", ipv4_get_ttl(&header));
	return 0;
}
