/* SPDX-License-Identifier: MIT */
/* Registers: mapped records in which a write does not simply store each field. */
#ifndef MARK_REPR_REGISTER_H
#define MARK_REPR_REGISTER_H

#include <mark/repr/address.h>
#include <mark/repr/record.h>

/**
 * enum mark_access - What a device does when a field is written
 * @MARK_READ_ONLY: Nothing that the program wants. Zeroes are written.
 * @MARK_WRITE_1_TO_CLEAR: It clears each bit that is written as 1.
 * @MARK_WRITE_0_TO_CLEAR: It clears each bit that is written as 0.
 */
enum mark_access {
	MARK_READ_ONLY,
	MARK_WRITE_1_TO_CLEAR,
	MARK_WRITE_0_TO_CLEAR,
};

/**
 * MARK_REGISTER() - MARK_MAPPED() for a record with flags or read-only fields
 * @name: The prefix of all that is declared.
 * @record: The name of a record.
 * @width: As for MARK_MAPPED().
 * @list: A macro of one parameter X, with X(FIELD, access) for each field that has
 *	an &enum mark_access. The others are written as they are.
 *
 * Declares what MARK_MAPPED() does, but ``name_write(object, value)`` clears no
 * flag, whatever the value holds. ``name_acknowledge(object, value)`` writes the
 * value and clears the flags that are set in it. ``name_clear_FIELD(object)`` reads
 * the register, and writes it back so as to clear that flag alone.
 */
#define MARK_REGISTER(name, record, width, list)                               \
	MARK_REPR_MAPPED(name, struct record, width, mark_repr_put_##name);    \
	MARK_REPR_INLINE void mark_repr_write_##name(                          \
		volatile struct name *object, struct record value,             \
		const struct record *flags)                                    \
	{                                                                      \
		MARK_REPR_EACH(list, MARK_REPR_ENCODE, record)                 \
		mark_repr_put_##name(object, value);                           \
	}                                                                      \
	MARK_REPR_INLINE void name##_write(volatile struct name *object,       \
					   struct record value)                \
	{                                                                      \
		const struct record none = { { 0 } };                          \
		mark_repr_write_##name(object, value, &none);                  \
	}                                                                      \
	MARK_REPR_INLINE void name##_acknowledge(volatile struct name *object, \
						 struct record value)          \
	{                                                                      \
		mark_repr_write_##name(object, value, &value);                 \
	}                                                                      \
	MARK_REPR_EACH(list, MARK_REPR_CLEARER, name, record)                  \
	MARK_REPR_END

#define MARK_REPR_PLACE_OF(record, field)                                  \
	mark_place_at(sizeof(struct record), record##_offset_##field,      \
		      record##_bits_##field,                               \
		      (enum mark_bit_order)((int)mark_repr_kind_##record - \
					    MARK_REPR_NESTED(0)))

#define MARK_REPR_ENCODE(record, field, access)                              \
	{                                                                    \
		MARK_REPR_REQUIRE((int)record##_bits_##field <= 64,          \
				  "access clause of " #record "." #field     \
				  ": more than 64 bits");                    \
		mark_repr_encode(value.bytes, flags->bytes,                  \
				 MARK_REPR_PLACE_OF(record, field), access); \
	}

#define MARK_REPR_CLEARER(name, record, field, access) \
	MARK_REPR_CLEARER_##access(name, record, field)
#define MARK_REPR_CLEARER_MARK_READ_ONLY(name, record, field)
#define MARK_REPR_CLEARER_MARK_WRITE_0_TO_CLEAR \
	MARK_REPR_CLEARER_MARK_WRITE_1_TO_CLEAR
#define MARK_REPR_CLEARER_MARK_WRITE_1_TO_CLEAR(name, record, field)         \
	MARK_REPR_INLINE void name##_clear_##field(                          \
		volatile struct name *object)                                \
	{                                                                    \
		struct record flags = { { 0 } };                             \
		mark_repr_store(flags.bytes,                                 \
				MARK_REPR_PLACE_OF(record, field), -1, 0);   \
		mark_repr_write_##name(object, name##_read(object), &flags); \
	}

/*
 * Sets the field at @place of @bytes to the value that makes the device clear the
 * bits that are set in @flags, and no others.
 */
MARK_REPR_INLINE void mark_repr_encode(uint8_t *bytes, const uint8_t *flags,
				       struct mark_place place,
				       enum mark_access access)
{
	mark_wide_t bits = mark_repr_load(flags, place, false);

	if (access == MARK_READ_ONLY)
		bits = 0;
	if (access == MARK_WRITE_0_TO_CLEAR)
		bits = ~bits;
	mark_repr_store(bytes, place, bits, 0);
}

#endif /* MARK_REPR_REGISTER_H */
