// SPDX-License-Identifier: MIT
/*
 * Follows the branches of a function's machine code, for x86-64 and arm64.
 *
 * It steps over calls, but for those that never return. It does not read the table
 * of a switch statement, so takes that to lead anywhere.
 */
#include "symbols/flow.h"

#include <capstone/capstone.h>

struct walk {
	struct binary *binary;
	bool is_x86;
	csh decoder;
	cs_insn *insn;
	GHashTable *seen;
	GPtrArray *ahead; /* addresses that are yet to be followed */
};

/* An instruction that is too new for the decoder is taken for a short, plain one. */
static bool decode(struct walk *walk, uint64_t address)
{
	size_t size;
	const uint8_t *code = binary_code(walk->binary, address, &size);

	if (!code || !cs_disasm_iter(walk->decoder, &code, &size,
				     &(uint64_t){ address }, walk->insn)) {
		*walk->insn->detail = (cs_detail){};
		walk->insn->id = 0;
		walk->insn->address = address;
		walk->insn->size = walk->is_x86 ? 1 : 4;
	}
	return code;
}

static uint64_t next_address(const struct walk *walk)
{
	return walk->insn->address + walk->insn->size;
}

static bool is(const struct walk *walk, x86_insn x86, arm64_insn arm64)
{
	return walk->insn->id == (walk->is_x86 ? (guint)x86 : (guint)arm64);
}

static bool is_in(const struct walk *walk, cs_group_type group)
{
	return cs_insn_group(walk->decoder, walk->insn, group);
}

/* The address that the instruction in hand has for its last operand, or 0. */
static uint64_t target(const struct walk *walk)
{
	const cs_x86 *x86 = &walk->insn->detail->x86;
	const cs_arm64 *arm64 = &walk->insn->detail->arm64;
	const cs_arm64_op *last = &arm64->operands[MAX(arm64->op_count, 1) - 1];

	if (walk->is_x86)
		return x86->operands->type == X86_OP_IMM ? x86->operands->imm :
							   0;
	return last->type == ARM64_OP_IMM ? last->imm : 0;
}

/* The slot of the global offset table that an x86 call or jump goes by, or 0. */
static uint64_t x86_slot(const struct walk *walk)
{
	const cs_x86_op *operand = walk->insn->detail->x86.operands;

	if (!walk->is_x86 || operand->type != X86_OP_MEM ||
	    operand->mem.base != X86_REG_RIP)
		return 0;
	return next_address(walk) + operand->mem.disp;
}

/* The same for the stub at @address, which may start with a landing pad. */
static uint64_t stub_slot(struct walk *walk, uint64_t address)
{
	uint64_t page = 0;

	for (int left = 3; left && decode(walk, address); left--) {
		if (is(walk, X86_INS_JMP, ARM64_INS_BR))
			return x86_slot(walk);
		if (!walk->is_x86 && walk->insn->id == ARM64_INS_ADRP)
			page = target(walk);
		else if (page)
			return page +
			       walk->insn->detail->arm64.operands[1].mem.disp;
		address = next_address(walk);
	}
	return 0;
}

/* A compiler may put any other part of the function after such a call. */
static bool call_never_returns(struct walk *walk)
{
	static const char *const names[] = {
		"exit",
		"_exit",
		"_Exit",
		"quick_exit",
		"pthread_exit",
		"thrd_exit",
		"abort",
		"err",
		"errx",
		"__assert_fail",
		"longjmp",
		"siglongjmp",
		"__longjmp_chk",
		"__cxa_throw",
		"__cxa_rethrow",
		"_Unwind_Resume",
		"__stack_chk_fail",
		"_ZSt9terminatev",
		NULL,
	};
	uint64_t callee = target(walk);
	const char *name = callee ? binary_symbol(walk->binary, callee) : NULL;

	if (!name || *name == '[')
		name = binary_import(walk->binary,
				     callee ? stub_slot(walk, callee) :
					      x86_slot(walk));
	return name && (g_strv_contains(names, name) ||
			g_pattern_match_simple("_ZSt*__throw_*", name));
}

static void branch_to(struct walk *walk, uint64_t address)
{
	if (g_hash_table_add(walk->seen, GSIZE_TO_POINTER(address)))
		g_ptr_array_add(walk->ahead, GSIZE_TO_POINTER(address));
}

/* Notes what can follow the instruction in hand. Returns true if anything can. */
static bool step(struct walk *walk)
{
	uint64_t at = walk->insn->address, next = next_address(walk);
	bool goes_on = !is(walk, X86_INS_RET, ARM64_INS_RET) &&
		       !is(walk, X86_INS_UD2, ARM64_INS_BRK);

	if (is(walk, X86_INS_CALL, ARM64_INS_BL) ||
	    is(walk, X86_INS_CALL, ARM64_INS_BLR)) {
		goes_on = !call_never_returns(walk);
	} else if (is_in(walk, CS_GRP_JUMP) && !target(walk)) {
		/* With its frame gone, a function is making a tail call. */
		return binary_has_frame(walk->binary, at);
	} else if (is_in(walk, CS_GRP_JUMP)) {
		arm64_cc condition = walk->insn->detail->arm64.cc;

		goes_on = !is(walk, X86_INS_JMP, ARM64_INS_B) ||
			  (!walk->is_x86 && condition != ARM64_CC_INVALID);
		if (binary_has_frame(walk->binary, at))
			branch_to(walk, target(walk));
	}
	if (goes_on &&
	    binary_entry(walk->binary, next) == binary_entry(walk->binary, at))
		branch_to(walk, next);
	return false;
}

static bool follow(struct walk *walk, uint64_t from, uint64_t to)
{
	uint64_t at = binary_entry(walk->binary, from);

	while (decode(walk, at) && next_address(walk) <= from)
		at = next_address(walk);
	while (!step(walk)) {
		if (!walk->ahead->len)
			return false;
		at = GPOINTER_TO_SIZE(g_ptr_array_remove_index(
			walk->ahead, walk->ahead->len - 1));
		if (decode(walk, at) && to - at < walk->insn->size)
			break;
	}
	return true;
}

bool flow_leads_to(struct binary *binary, uint64_t from, uint64_t to)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) ahead = g_ptr_array_new();
	struct walk walk = { binary, binary_machine(binary) == EM_X86_64,
			     0,	     NULL,
			     seen,   ahead };
	bool leads;

	if (cs_open(walk.is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64,
		    walk.is_x86 ? CS_MODE_64 : CS_MODE_ARM, &walk.decoder))
		return true;
	cs_option(walk.decoder, CS_OPT_DETAIL, CS_OPT_ON);
	walk.insn = cs_malloc(walk.decoder);
	leads = follow(&walk, from, to);
	cs_free(walk.insn, 1);
	cs_close(&walk.decoder);
	return leads;
}
