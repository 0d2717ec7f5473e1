/* SPDX-License-Identifier: MIT */
/* DWARF's numbers and encodings, as far as call frame information uses them. */
#ifndef MARK_UNWIND_DWARF_H
#define MARK_UNWIND_DWARF_H

#include <string.h>

#include <mark/base.h>

#ifdef __aarch64__
enum {
	REG_SCRATCH_0 = 12,
	REG_SCRATCH_1 = 9,
	REG_FP = 29,
	REG_AUX = 30,
	REG_SP = 31,
	REG_RETURN = 30
};
#else
enum {
	REG_AUX = 3,
	REG_FP = 6,
	REG_SP = 7,
	REG_SCRATCH_0 = 11,
	REG_SCRATCH_1 = 10,
	REG_RETURN = 16
};
#endif

/* Whether a call leaves its return address in a register. */
#define RETURN_IS_AUX (REG_AUX == REG_RETURN)

enum {
	CFA_NOP = 0x00,
	CFA_ADVANCE_LOC1 = 0x02,
	CFA_ADVANCE_LOC2 = 0x03,
	CFA_ADVANCE_LOC4 = 0x04,
	CFA_OFFSET_EXTENDED = 0x05,
	CFA_RESTORE_EXTENDED = 0x06,
	CFA_UNDEFINED = 0x07,
	CFA_SAME_VALUE = 0x08,
	CFA_REGISTER = 0x09,
	CFA_REMEMBER_STATE = 0x0a,
	CFA_RESTORE_STATE = 0x0b,
	CFA_DEF_CFA = 0x0c,
	CFA_DEF_CFA_REGISTER = 0x0d,
	CFA_DEF_CFA_OFFSET = 0x0e,
	CFA_DEF_CFA_EXPRESSION = 0x0f,
	CFA_EXPRESSION = 0x10,
	CFA_OFFSET_EXTENDED_SF = 0x11,
	CFA_DEF_CFA_SF = 0x12,
	CFA_DEF_CFA_OFFSET_SF = 0x13,
	CFA_VAL_OFFSET = 0x14,
	CFA_VAL_OFFSET_SF = 0x15,
	CFA_VAL_EXPRESSION = 0x16,
	CFA_NEGATE_RA_STATE = 0x2d,
	CFA_GNU_ARGS_SIZE = 0x2e,
	/* These carry an operand in their low six bits. */
	CFA_ADVANCE_LOC = 0x40,
	CFA_OFFSET = 0x80,
	CFA_RESTORE = 0xc0,
};

enum {
	OP_DEREF = 0x06,
	OP_LIT0 = 0x30,
	OP_BREG0 = 0x70
};

enum {
	PE_ABSOLUTE = 0x00,
	PE_UDATA4 = 0x03,
	PE_UDATA8 = 0x04,
	PE_SDATA4 = 0x0b,
	PE_SDATA8 = 0x0c,
	PE_FORMAT = 0x0f,
	PE_PC_RELATIVE = 0x10,
	PE_DATA_RELATIVE = 0x30,
};

/* Bytes being read. Past the end, every read gives 0 and sets @bad. */
struct dwarf_input {
	const uint8_t *at;
	const uint8_t *end;
	bool bad;
};

MARK_INLINE void dwarf_fail(struct dwarf_input *in)
{
	in->at = in->end;
	in->bad = true;
}

/* Takes the next @size bytes, as an input of their own. */
MARK_INLINE struct dwarf_input dwarf_take(struct dwarf_input *in, uint64_t size)
{
	const uint8_t *start = in->at;

	if (mark_unlikely(size > (size_t)(in->end - start))) {
		dwarf_fail(in);
		return *in;
	}
	in->at += size;
	return (struct dwarf_input){ .at = start, .end = in->at };
}

MARK_INLINE uint64_t dwarf_fixed(struct dwarf_input *in, size_t size)
{
	struct dwarf_input field = dwarf_take(in, size);
	uint64_t value = 0;

	if (field.at != field.end)
		memcpy(&value, field.at, size);
	return value;
}

/* Takes the next CIE or FDE. Returns what follows its id or its CIE's @link. */
MARK_INLINE struct dwarf_input dwarf_entry(struct dwarf_input *in,
					   uint64_t *link)
{
	uint64_t length = dwarf_fixed(in, 4);
	bool wide = length == UINT32_MAX;
	struct dwarf_input body =
		dwarf_take(in, wide ? dwarf_fixed(in, 8) : length);

	*link = wide ? dwarf_fixed(&body, 8) : dwarf_fixed(&body, 4);
	return body;
}

MARK_INLINE uint64_t dwarf_leb(struct dwarf_input *in, bool is_signed)
{
	unsigned int shift = 0;
	uint64_t value = 0;
	uint64_t byte;

	do {
		byte = dwarf_fixed(in, 1);
		value |= (byte & 0x7f) << shift;
		shift += 7;
	} while (mark_unlikely(byte & 0x80) && shift < 64);
	if (is_signed && (byte & 0x40) && shift < 64)
		value |= ~0ULL << shift;
	return value;
}

MARK_INLINE uint64_t dwarf_uleb(struct dwarf_input *in)
{
	return dwarf_leb(in, false);
}

/* In two's complement, so that sums and products wrap and do not overflow. */
MARK_INLINE uint64_t dwarf_sleb(struct dwarf_input *in)
{
	return dwarf_leb(in, true);
}

/* A number in the format of a pointer @encoding, with no base applied. */
MARK_INLINE uint64_t dwarf_encoded(struct dwarf_input *in, uint8_t encoding)
{
	switch (encoding & PE_FORMAT) {
	case PE_SDATA4:
	case PE_UDATA4:
		return dwarf_fixed(in, 4);
	case PE_ABSOLUTE:
	case PE_SDATA8:
	case PE_UDATA8:
		return dwarf_fixed(in, 8);
	default:
		dwarf_fail(in);
		return 0;
	}
}

#endif /* MARK_UNWIND_DWARF_H */
