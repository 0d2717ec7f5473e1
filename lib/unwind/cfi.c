// SPDX-License-Identifier: MIT
/*
 * Compiles .eh_frame and .debug_frame to unwind rows, in one pass.
 *
 * This runs inside the program, before its constructors and within dlopen, and
 * start-up waits for it. So it allocates nothing, and follows only the
 * registers that a row has. libdw checks it in the selftests.
 */
#include "unwind/cfi.h"
#include "unwind/dwarf.h"

#define MAX_REMEMBERED 8

/* A shorter gap between two functions is padding, and needs no row. */
#define FUNCTION_ALIGNMENT 16

/* What a state has for a register, besides its distance from the CFA. */
enum {
	UNCHANGED = 0,
	UNDEFINED = INT32_MIN,
	ELSEWHERE,
};

/* A state's rules for a CFA in a scratch register, which no row has as such. */
enum {
	RULE_SCRATCH_0 = 0x100,
	RULE_SCRATCH_1,
};

/**
 * struct state - The rules in force at one instruction
 * @rule: An enum markpool_rule for the CFA.
 * @offset: Its offset.
 * @fp: Where the frame pointer is.
 * @aux: Where the auxiliary register is.
 * @ret: Where the return address is.
 */
struct state {
	uint32_t rule;
	int32_t fp;
	int32_t aux;
	int32_t ret;
	uint64_t offset;
};

/* A common information entry: what several functions share. */
struct cie {
	const uint8_t *at;
	uint64_t code_factor;
	uint64_t data_factor;
	uint8_t encoding;
	bool augmented;
	bool signal;
	bool bad;
	struct state initial;
};

struct compiler {
	const struct mark_cfi *cfi;
	struct markpool_row *rows;
	size_t room;
	size_t count;
	struct markpool_row last;
	/* Where the last function ended, and how many of .debug_frame's are done. */
	uint64_t end;
	size_t debug_done;
	struct cie cie;
	struct state remembered[MAX_REMEMBERED];
	unsigned int depth;
};

static void emit(struct compiler *c, struct markpool_row row)
{
	if (row.rule == c->last.rule && row.fp == c->last.fp &&
	    row.aux == c->last.aux)
		return;
	c->last = row;
	if (c->count < c->room)
		c->rows[c->count] = row;
	c->count++;
}

static bool is_slot(int32_t place)
{
	return place >= INT16_MIN && place <= INT16_MAX;
}

MARK_INLINE struct markpool_row row_of(const struct state *state,
				       uint32_t start)
{
	struct markpool_row row = { .start = start, .rule = MARKPOOL_RULE_CUT };

	if (state->ret == UNDEFINED) {
		row.rule = MARKPOOL_RULE_END;
		return row;
	}
	if (state->rule == MARKPOOL_RULE_CUT ||
	    state->offset > MARKPOOL_RULE_OFFSET_MAX ||
	    (RETURN_IS_AUX ? !is_slot(state->ret) : state->ret != -1))
		return row;
	if (mark_likely(state->rule < RULE_SCRATCH_0))
		row.rule = MARKPOOL_RULE(state->rule, state->offset);
	else if (state->offset % 8 == 0 && is_slot(state->fp))
		row.rule = MARKPOOL_RULE_SCRATCH(state->rule - RULE_SCRATCH_0,
						 state->offset);
	/*
	 * Few callers need these two, so the stack goes on even if one is lost.
	 */
	row.fp = is_slot(state->fp) ? (int16_t)state->fp : 0;
	row.aux = is_slot(state->aux) ? (int16_t)state->aux : 0;
	return row;
}

MARK_INLINE void set_place(struct state *state, uint64_t reg, int32_t place)
{
	if (reg == REG_FP)
		state->fp = place;
	if (reg == REG_AUX)
		state->aux = place;
	if (reg == REG_RETURN)
		state->ret = place;
}

MARK_INLINE void set_saved(struct state *state, uint64_t reg, uint64_t bytes)
{
	int32_t words = (int32_t)((int64_t)bytes / 8);

	set_place(state, reg,
		  words && (uint64_t)(words * 8LL) == bytes ? words :
							      ELSEWHERE);
}

MARK_INLINE void restore(struct state *state, const struct state *initial,
			 uint64_t reg)
{
	set_place(state, reg,
		  reg == REG_FP	 ? initial->fp :
		  reg == REG_AUX ? initial->aux :
				   initial->ret);
}

static uint32_t rule_from(uint64_t reg)
{
	if (reg == REG_SP)
		return MARKPOOL_RULE_SP;
	if (reg == REG_FP)
		return MARKPOOL_RULE_FP;
	if (reg == REG_SCRATCH_0)
		return RULE_SCRATCH_0;
	if (reg == REG_SCRATCH_1)
		return RULE_SCRATCH_1;
	return reg == REG_AUX ? MARKPOOL_RULE_AUX : MARKPOOL_RULE_CUT;
}

/* Recognises the CFA expressions of a PLT and of a realigned frame. */
static void define_by_expression(struct state *state, struct dwarf_input in)
{
	/* rsp + 8 + ((rip & 15) >= N) * 8, with N between the two halves. */
	static const uint8_t plt[] = { 0x77, 0x08, 0x80, 0x00, 0x3f, 0x1a };
	static const uint8_t plt_tail[] = { 0x2a, 0x33, 0x24, 0x22 };
	const uint8_t *n = in.at + sizeof(plt);

	state->rule = MARKPOOL_RULE_CUT;
	if (in.end - in.at == sizeof(plt) + 1 + sizeof(plt_tail) &&
	    !memcmp(in.at, plt, sizeof(plt)) &&
	    !memcmp(n + 1, plt_tail, sizeof(plt_tail))) {
		state->rule = MARKPOOL_RULE_PLT;
		state->offset = *n - OP_LIT0;
	} else if (dwarf_fixed(&in, 1) == OP_BREG0 + REG_FP) {
		state->offset = -dwarf_sleb(&in);
		if (dwarf_fixed(&in, 1) == OP_DEREF && in.at == in.end)
			state->rule = MARKPOOL_RULE_REALIGNED;
	}
}

/*
 * Recognises one expression: that of a stub which stands in for a return
 * address, and keeps the true one at a fixed distance from itself.
 */
static void place_by_value(struct state *state, uint64_t reg,
			   struct dwarf_input in)
{
	uint64_t distance;

	set_place(state, reg, ELSEWHERE);
	if (RETURN_IS_AUX || reg != REG_RETURN ||
	    dwarf_fixed(&in, 1) != OP_BREG0 + REG_RETURN)
		return;
	distance = dwarf_sleb(&in);
	if (in.at == in.end)
		*state = (struct state){ .rule = MARKPOOL_RULE_DETOUR,
					 .offset = distance,
					 .ret = -1 };
}

/* Carries out an instruction that says where one register is. */
MARK_INLINE void place_register(const struct cie *cie, struct state *state,
				uint8_t op, struct dwarf_input *in)
{
	uint64_t reg = dwarf_uleb(in);

	switch (op) {
	case CFA_OFFSET_EXTENDED:
		set_saved(state, reg, dwarf_uleb(in) * cie->data_factor);
		break;
	case CFA_OFFSET_EXTENDED_SF:
		set_saved(state, reg, dwarf_sleb(in) * cie->data_factor);
		break;
	case CFA_RESTORE_EXTENDED:
		restore(state, &cie->initial, reg);
		break;
	case CFA_UNDEFINED:
		set_place(state, reg, UNDEFINED);
		break;
	case CFA_SAME_VALUE:
		set_place(state, reg, UNCHANGED);
		break;
	case CFA_REGISTER:
	case CFA_VAL_OFFSET:
	case CFA_VAL_OFFSET_SF:
		dwarf_uleb(in);
		set_place(state, reg, ELSEWHERE);
		break;
	case CFA_EXPRESSION:
		dwarf_take(in, dwarf_uleb(in));
		set_place(state, reg, ELSEWHERE);
		break;
	case CFA_VAL_EXPRESSION:
		place_by_value(state, reg, dwarf_take(in, dwarf_uleb(in)));
		break;
	default:
		dwarf_fail(in);
	}
}

/* Carries out one instruction. Returns how far it advances the location. */
MARK_INLINE uint64_t execute(struct compiler *c, struct state *state,
			     struct dwarf_input *in)
{
	const struct cie *cie = &c->cie;
	uint8_t op = dwarf_fixed(in, 1);

	if (op >= CFA_RESTORE) {
		restore(state, &cie->initial, op - CFA_RESTORE);
		return 0;
	}
	if (op >= CFA_OFFSET) {
		set_saved(state, op - CFA_OFFSET,
			  dwarf_uleb(in) * cie->data_factor);
		return 0;
	}
	if (op >= CFA_ADVANCE_LOC)
		return op - CFA_ADVANCE_LOC;

	switch (op) {
	case CFA_ADVANCE_LOC1:
		return dwarf_fixed(in, 1);
	case CFA_ADVANCE_LOC2:
		return dwarf_fixed(in, 2);
	case CFA_ADVANCE_LOC4:
		return dwarf_fixed(in, 4);
	case CFA_NOP:
	case CFA_NEGATE_RA_STATE:
		break;
	case CFA_GNU_ARGS_SIZE:
		dwarf_uleb(in);
		break;
	case CFA_REMEMBER_STATE:
		if (c->depth == MAX_REMEMBERED)
			dwarf_fail(in);
		else
			c->remembered[c->depth++] = *state;
		break;
	case CFA_RESTORE_STATE:
		if (c->depth)
			*state = c->remembered[--c->depth];
		else
			dwarf_fail(in);
		break;
	case CFA_DEF_CFA:
		state->rule = rule_from(dwarf_uleb(in));
		state->offset = dwarf_uleb(in);
		break;
	case CFA_DEF_CFA_SF:
		state->rule = rule_from(dwarf_uleb(in));
		state->offset = dwarf_sleb(in) * cie->data_factor;
		break;
	case CFA_DEF_CFA_REGISTER:
		state->rule = rule_from(dwarf_uleb(in));
		break;
	case CFA_DEF_CFA_OFFSET:
		state->offset = dwarf_uleb(in);
		break;
	case CFA_DEF_CFA_OFFSET_SF:
		state->offset = dwarf_sleb(in) * cie->data_factor;
		break;
	case CFA_DEF_CFA_EXPRESSION:
		define_by_expression(state, dwarf_take(in, dwarf_uleb(in)));
		break;
	default:
		place_register(cie, state, op, in);
	}
	return 0;
}

/* The input from @address to the end of @section. */
static struct dwarf_input input_at(struct dwarf_input section,
				   uintptr_t address)
{
	dwarf_take(&section, address - (uintptr_t)section.at);
	return section;
}

static struct dwarf_input section_of(const struct mark_cfi *cfi, bool debug)
{
	if (debug)
		return (struct dwarf_input){
			.at = cfi->debug.bytes,
			.end = cfi->debug.bytes + cfi->debug.size,
		};
	return (struct dwarf_input){ .at = cfi->low, .end = cfi->high };
}

static void read_augmentation(struct cie *cie, const uint8_t *letters,
			      struct dwarf_input data)
{
	for (; *letters; letters++) {
		if (*letters == 'R')
			cie->encoding = dwarf_fixed(&data, 1);
		else if (*letters == 'P')
			dwarf_encoded(&data, dwarf_fixed(&data, 1));
		else if (*letters == 'L')
			dwarf_fixed(&data, 1);
		else if (*letters == 'S')
			cie->signal = true;
	}
	cie->bad |= data.bad;
}

static void read_cie(struct compiler *c, uintptr_t address, bool debug)
{
	struct dwarf_input in = input_at(section_of(c->cfi, debug), address);
	struct state state = { .rule = MARKPOOL_RULE_CUT };
	struct cie *cie = &c->cie;
	const uint8_t *letters;
	uint64_t id, version;

	if (in.at == cie->at)
		return;
	*cie = (struct cie){ .at = in.at };
	in = dwarf_entry(&in, &id);
	cie->bad = (uint32_t)id != (debug ? UINT32_MAX : 0);
	version = dwarf_fixed(&in, 1);
	letters = in.at;
	while (dwarf_fixed(&in, 1))
		;
	/* From version 4, addresses must have 8 bytes and no segment. */
	if (version >= 4 && dwarf_fixed(&in, 2) != 8)
		dwarf_fail(&in);
	cie->code_factor = dwarf_uleb(&in);
	cie->data_factor = dwarf_sleb(&in);
	if (dwarf_uleb(&in) != REG_RETURN || (*letters && *letters != 'z')) {
		cie->bad = true;
		return;
	}
	cie->augmented = *letters;
	if (cie->augmented)
		read_augmentation(cie, letters,
				  dwarf_take(&in, dwarf_uleb(&in)));
	while (in.at < in.end)
		execute(c, &state, &in);
	cie->initial = state;
	cie->bad |= in.bad;
}

/* Emits the rows of the code from @at to @end, by the instructions in @in. */
static void compile_rows(struct compiler *c, struct dwarf_input in, uint64_t at,
			 uint64_t end)
{
	struct state state = c->cie.initial;

	c->depth = 0;
	while (in.at < in.end) {
		uint64_t advance = execute(c, &state, &in) * c->cie.code_factor;

		if (advance >= end - at)
			break;
		if (advance)
			emit(c, row_of(&state, at));
		at += advance;
	}
	if (in.bad)
		state = (struct state){ .rule = MARKPOOL_RULE_CUT };
	emit(c, row_of(&state, at));
}

/*
 * Compiles the function that starts at @start, by the entry at @address, which
 * is in .debug_frame if @debug is set. Returns where the function ends.
 */
static uint64_t compile_function(struct compiler *c, uintptr_t address,
				 uint64_t start, bool debug)
{
	struct dwarf_input section = section_of(c->cfi, debug);
	struct dwarf_input in = input_at(section, address);
	struct markpool_row whole = { .start = start };
	uint64_t length, link, limit = c->cfi->length;

	in = dwarf_entry(&in, &link);
	read_cie(c, debug ? (uintptr_t)section.at + link : address + 4 - link,
		 debug);
	dwarf_encoded(&in, c->cie.encoding);
	length = dwarf_encoded(&in, c->cie.encoding);
	if (c->cie.augmented)
		dwarf_take(&in, dwarf_uleb(&in));
	if (length > limit - start)
		length = limit - start;
	if (!length)
		return start;

	if (in.bad || c->cie.bad)
		whole.rule = MARKPOOL_RULE_CUT;
	else if (c->cie.signal)
		whole.rule = MARKPOOL_RULE_SIGNAL;
	if (whole.rule)
		emit(c, whole);
	else
		compile_rows(c, in, start, start + length);
	return start + length;
}

/*
 * Returns the sorted table of .eh_frame_hdr. For each function it has two
 * 32-bit offsets: that of the code, and that of the FDE.
 */
static struct dwarf_input function_table(const struct mark_cfi *cfi)
{
	struct dwarf_input in =
		input_at(section_of(cfi, false), (uintptr_t)cfi->header);
	uint8_t version = dwarf_fixed(&in, 1);
	uint8_t frame_encoding = dwarf_fixed(&in, 1);
	uint8_t count_encoding = dwarf_fixed(&in, 1);
	uint8_t table_encoding = dwarf_fixed(&in, 1);

	if (version != 1 || table_encoding != (PE_DATA_RELATIVE | PE_SDATA4))
		dwarf_fail(&in);
	dwarf_encoded(&in, frame_encoding);
	return dwarf_take(&in, dwarf_encoded(&in, count_encoding) * 8);
}

size_t mark_cfi_functions(const struct mark_cfi *cfi)
{
	struct dwarf_input table = function_table(cfi);

	return (table.end - table.at) / 8;
}

static uintptr_t table_address(const struct mark_cfi *cfi,
			       struct dwarf_input *table)
{
	return (uintptr_t)cfi->header + (int32_t)dwarf_fixed(table, 4);
}

/* Emits the rows of code that has no description. */
static void compile_gap(struct compiler *c, uint64_t start, uint64_t end)
{
	uint64_t entry = c->cfi->entry - c->cfi->code;

	if (entry != start)
		emit(c, (struct markpool_row){ .start = start });
	if (entry >= start && entry < end)
		emit(c, (struct markpool_row){ .start = entry,
					       .rule = MARKPOOL_RULE_END });
}

/* Compiles a function and the gap before it, unless it overlaps the last. */
static void compile_next(struct compiler *c, uintptr_t address, uint64_t start,
			 bool debug)
{
	if (start < c->end || start >= c->cfi->length)
		return;
	if (start - c->end >= FUNCTION_ALIGNMENT)
		compile_gap(c, c->end, start);
	c->end = compile_function(c, address, start, debug);
}

/* Compiles those functions of .debug_frame that start before @limit. */
static void compile_debug_until(struct compiler *c, uint64_t limit)
{
	const struct mark_debug_frame *debug = &c->cfi->debug;

	for (; c->debug_done < debug->count; c->debug_done++) {
		struct mark_debug_function next =
			debug->functions[c->debug_done];

		if (next.start >= limit)
			break;
		compile_next(c, (uintptr_t)debug->bytes + next.entry,
			     next.start, true);
	}
}

size_t mark_cfi_compile(const struct mark_cfi *cfi, struct markpool_row *rows,
			size_t room)
{
	struct compiler c = { .cfi = cfi, .rows = rows, .room = room };
	struct dwarf_input table = function_table(cfi);

	while (table.at < table.end) {
		uint64_t start = table_address(cfi, &table) - cfi->code;
		uintptr_t entry = table_address(cfi, &table);

		if (start < cfi->length)
			compile_debug_until(&c, start);
		compile_next(&c, entry, start, false);
	}
	compile_debug_until(&c, cfi->length);
	compile_gap(&c, c.end, cfi->length);
	return c.count;
}
