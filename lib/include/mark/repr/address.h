/* SPDX-License-Identifier: MIT */
/* Address clauses: volatile objects at a given address. */
#ifndef MARK_REPR_ADDRESS_H
#define MARK_REPR_ADDRESS_H

#include <mark/repr/check.h>

/**
 * MARK_MAPPED() - Declare how a type is reached at a given address
 * @name: The prefix of all that is declared.
 * @type: Any C type, such as the struct of a record.
 * @width: The bits in each access: 8, 16, 32 or 64. It is also the alignment,
 *	and must divide the size of @type.
 *
 * Declares ``struct name``, the object as it lies in memory; ``name_at(p)``,
 * which checks an address and returns it as a ``volatile struct name *``; and
 * ``name_read(object)`` and ``name_write(object, value)``, which access each
 * word of the object exactly once, in the order of their addresses. For a register
 * with flags that a write would clear, use MARK_REGISTER().
 */
#define MARK_MAPPED(name, type, width) \
	MARK_REPR_MAPPED(name, type, width, name##_write)

#define MARK_REPR_MAPPED(name, type, width, write)                             \
	MARK_REPR_REQUIRE((width) == 8 || (width) == 16 || (width) == 32 ||    \
				  (width) == 64,                               \
			  "address clause of " #name                           \
			  ": an access is of 8, 16, 32 or 64 bits");           \
	MARK_REPR_REQUIRE(sizeof(type) * 8 % (width) == 0,                     \
			  "address clause of " #name                           \
			  ": the size is no multiple of the access width");    \
	struct __attribute__((may_alias)) name {                               \
		MARK_REPR_WORD(width) words[sizeof(type) * 8 / (width)];       \
	};                                                                     \
	MARK_REPR_QUERY(name, at, volatile struct name *,                      \
			(volatile void *address),                              \
			mark_repr_check_address(address, (width) / 8, site) ?: \
				(*out = (volatile struct name *)address, 0))   \
	MARK_REPR_INLINE type name##_read(const volatile struct name *object)  \
	{                                                                      \
		struct name copy;                                              \
		type value;                                                    \
		MARK_REPR_COPY_WORDS(&copy, object);                           \
		__builtin_memcpy(&value, &copy, sizeof(value));                \
		return value;                                                  \
	}                                                                      \
	MARK_REPR_INLINE void write(volatile struct name *object, type value)  \
	{                                                                      \
		struct name copy;                                              \
		__builtin_memcpy(&copy, &value, sizeof(value));                \
		MARK_REPR_COPY_WORDS(object, &copy);                           \
	}                                                                      \
	MARK_REPR_END

/**
 * MARK_AT() - Declare an object at a constant address
 * @name: The name of a constant pointer to the object.
 * @mapped: A name that MARK_MAPPED() declared.
 * @address: An integer constant. One that is 0 or misaligned does not compile.
 */
#define MARK_AT(name, mapped, address)                                         \
	MARK_REPR_REQUIRE((address) != 0 &&                                    \
				  (address) % __alignof__(struct mapped) == 0, \
			  "address clause of " #name ": null or misaligned");  \
	static volatile struct mapped *const name __attribute__((unused)) =    \
		(volatile struct mapped *)(uintptr_t)(address)

#define MARK_REPR_WORD(width)                                           \
	MARK_REPR_CHOOSE_TYPE(                                          \
		(width) <= 16,                                          \
		MARK_REPR_CHOOSE_TYPE((width) == 8, uint8_t, uint16_t), \
		MARK_REPR_CHOOSE_TYPE((width) == 32, uint32_t, uint64_t))

/* Assigning the struct would leave the accesses' width to the compiler. */
#define MARK_REPR_COPY_WORDS(to, from)                                        \
	for (size_t i = 0; i < sizeof(*(to)) / sizeof((to)->words[0]); i++) { \
		(to)->words[i] = (from)->words[i];                            \
	}

MARK_REPR_INLINE int mark_repr_check_address(volatile void *address,
					     size_t alignment,
					     const struct mark_repr_site *site)
{
	const size_t number = (uintptr_t)address;

	if (!address)
		return mark_repr_refuse(site, EINVAL, "the address is null");
	if (number % alignment)
		return mark_repr_refuse(site, EINVAL,
					"%#zx is not aligned to %zu bytes",
					number, alignment);
	return 0;
}

#endif /* MARK_REPR_ADDRESS_H */
