// SPDX-License-Identifier: MIT
/*
 * Moves the first instructions of an x86-64 function.
 *
 * Each keeps its length, so branches among them need no change. A short branch
 * to the rest of the function goes by way of a long one, after them all. A call
 * pushes the return address that it always had, where unwinders expect it.
 */
#include "symbols/prologue.h"

#include <capstone/capstone.h>

#include "cli.h"
#include "model.h"

#define OP_JUMP 0xe9
#define MODRM_OPERATION 0x38
#define MODRM_JUMP 0x20

struct branch {
	uint64_t start;
	uint64_t end;
	uint64_t target;
};

struct mover {
	struct prologue *prologue;
	struct binary *binary;
	csh decoder;
	cs_insn *insn;
	uint64_t to;
	GArray *branches; /* all the function's direct ones */
	GArray *exits; /* the short ones that leave what is moved */
};

static bool decode(struct mover *mover, uint64_t address)
{
	size_t size;
	const uint8_t *code = binary_code(mover->binary, address, &size);

	return code && cs_disasm_iter(mover->decoder, &code, &size, &address,
				      mover->insn);
}

static bool is_in(const struct mover *mover, unsigned int group)
{
	return cs_insn_group(mover->decoder, mover->insn, group);
}

/* Returns false unless the instruction in hand is a direct jump or call. */
static bool read_branch(const struct mover *mover, struct branch *branch)
{
	const cs_insn *insn = mover->insn;

	*branch = (struct branch){ insn->address, insn->address + insn->size,
				   insn->detail->x86.operands[0].imm };
	return is_in(mover, CS_GRP_BRANCH_RELATIVE);
}

/* After an instruction that the decoder does not know, every offset is tried. */
static void find_branches(struct mover *mover, uint64_t at, uint64_t end)
{
	bool in_step = true;
	struct branch branch;

	for (; at < end; at += in_step ? mover->insn->size : 1) {
		if (!decode(mover, at))
			in_step = false;
		else if (read_branch(mover, &branch))
			g_array_append_val(mover->branches, branch);
	}
}

/*
 * Returns where the code to move must end. A branch into the bytes that the jump
 * overwrites has to move with them. UINT64_MAX means that this is impossible.
 */
static uint64_t end_of_loops(const struct mover *mover)
{
	uint64_t start = mover->prologue->start, was = 0;
	uint64_t end = start + PROLOGUE_JUMP_BYTES, guarded = end;

	while (was != end) {
		was = end;
		for_each_item(const struct branch, branch, mover->branches) {
			if (branch->target <= start ||
			    branch->target >= guarded ||
			    (branch->start >= start && branch->end <= guarded))
				continue;
			if (branch->start < start)
				return UINT64_MAX;
			end = MAX(end, branch->end);
			guarded = end;
		}
	}
	return end;
}

static void append(struct mover *mover, const void *bytes, size_t size)
{
	g_byte_array_append(mover->prologue->code, bytes, size);
}

/* Makes the 32 bits at @offset lead to @target, from the end of the code. */
static bool aim(struct mover *mover, size_t offset, uint64_t target)
{
	GByteArray *code = mover->prologue->code;
	int64_t distance = (int64_t)(target - mover->to - code->len);
	int32_t field = (int32_t)distance;

	memcpy(code->data + offset, &field, sizeof(field));
	return field == distance;
}

static bool append_aimed(struct mover *mover, const void *opcode, size_t size,
			 uint64_t target)
{
	append(mover, opcode, size);
	append(mover, &(int32_t){ 0 }, sizeof(int32_t));
	return aim(mover, mover->prologue->code->len - sizeof(int32_t), target);
}

static bool append_jump(struct mover *mover, uint64_t target)
{
	return append_aimed(mover, &(uint8_t){ OP_JUMP }, 1, target);
}

/* push %rax; lea ADDRESS(%rip), %rax; xchg %rax, (%rsp) */
static bool append_push(struct mover *mover, uint64_t address)
{
	static const uint8_t load[] = { 0x50, 0x48, 0x8d, 0x05 };
	static const uint8_t exchange[] = { 0x48, 0x87, 0x04, 0x24 };
	bool near = append_aimed(mover, load, sizeof(load), address);

	append(mover, exchange, sizeof(exchange));
	return near;
}

static const x86_op_mem *operand_at(const cs_insn *insn, x86_reg base)
{
	const cs_x86 *x86 = &insn->detail->x86;

	for (int at = 0; at < x86->op_count; at++)
		if (x86->operands[at].type == X86_OP_MEM &&
		    x86->operands[at].mem.base == base)
			return &x86->operands[at].mem;
	return NULL;
}

/* A displacement from rip comes straight after the ModR/M byte. */
static bool append_plain(struct mover *mover)
{
	const cs_insn *insn = mover->insn;
	const x86_op_mem *operand = operand_at(insn, X86_REG_RIP);
	size_t field = insn->detail->x86.encoding.modrm_offset + 1;
	size_t start = mover->prologue->code->len;

	append(mover, insn->bytes, insn->size);
	return !operand ||
	       (field + sizeof(int32_t) <= insn->size &&
		!memcmp(insn->bytes + field, &operand->disp, sizeof(int32_t)) &&
		aim(mover, start + field,
		    insn->address + insn->size + operand->disp));
}

static bool append_call(struct mover *mover)
{
	const cs_insn *insn = mover->insn;
	struct branch call;
	uint8_t *modrm;

	if (operand_at(insn, X86_REG_RSP) ||
	    !append_push(mover, insn->address + insn->size))
		return false;
	if (read_branch(mover, &call))
		return append_jump(mover, call.target);
	if (!append_plain(mover))
		return false;
	modrm = mover->prologue->code->data + mover->prologue->code->len -
		insn->size + insn->detail->x86.encoding.modrm_offset;
	*modrm = (*modrm & ~MODRM_OPERATION) | MODRM_JUMP;
	return true;
}

static bool append_branch(struct mover *mover, const struct branch *branch)
{
	const struct prologue *prologue = mover->prologue;
	const cs_insn *insn = mover->insn;

	append(mover, insn->bytes, insn->size);
	if (branch->target >= prologue->start && branch->target < prologue->end)
		return true;
	if (insn->size > sizeof(int32_t))
		return aim(mover, prologue->code->len - sizeof(int32_t),
			   branch->target);
	g_array_append_vals(mover->exits, branch, 1);
	return true;
}

static bool append_exits(struct mover *mover)
{
	GByteArray *code = mover->prologue->code;

	for_each_item(const struct branch, exit, mover->exits) {
		size_t after = exit->end - mover->prologue->start;

		if (code->len - after > INT8_MAX)
			return false;
		code->data[after - 1] = code->len - after;
		if (!append_jump(mover, exit->target))
			return false;
	}
	return true;
}

static bool move(struct mover *mover, const struct function *function,
		 GError **error)
{
	struct prologue *prologue = mover->prologue;
	const cs_insn *insn = mover->insn;
	uint64_t at = prologue->start;
	struct branch branch;
	bool moved = true;

	for (; moved && at < prologue->end; at += insn->size) {
		if (!decode(mover, at))
			return fail(error,
				    "it starts with an unknown instruction");
		if (at >= function->end &&
		    ((insn->id != X86_INS_NOP && insn->id != X86_INS_INT3) ||
		     binary_symbol(mover->binary, at)))
			return fail(error, "it is shorter than a jump");
		if (is_in(mover, CS_GRP_CALL))
			moved = at + insn->size >= prologue->end &&
				append_call(mover);
		else if (read_branch(mover, &branch))
			moved = append_branch(mover, &branch);
		else
			moved = append_plain(mover);
	}
	prologue->end = at;
	return (moved && append_jump(mover, at) && append_exits(mover)) ||
	       fail(error, "its first instructions cannot be moved");
}

bool prologue_move(struct prologue *prologue, struct binary *binary,
		   const struct function *function, uint64_t to, GError **error)
{
	g_autoptr(GArray) branches = g_array_new(0, 0, sizeof(struct branch));
	g_autoptr(GArray) exits = g_array_new(0, 0, sizeof(struct branch));
	struct mover mover = { prologue, binary, 0, NULL, to, branches, exits };
	const uint8_t *code;
	size_t size;
	bool moved;

	*prologue = (struct prologue){ .start = function->start,
				       .code = g_byte_array_new() };
	if (cs_open(CS_ARCH_X86, CS_MODE_64, &mover.decoder))
		return fail(error, "Capstone cannot decode x86-64");
	cs_option(mover.decoder, CS_OPT_DETAIL, CS_OPT_ON);
	mover.insn = cs_malloc(mover.decoder);
	if (decode(&mover, function->start) &&
	    mover.insn->id == X86_INS_ENDBR64)
		prologue->start += mover.insn->size;
	find_branches(&mover, function->start, function->end);
	find_branches(&mover, function->cold_start, function->cold_end);
	prologue->end = end_of_loops(&mover);
	code = binary_code(binary, prologue->start, &size);
	if (size < PROLOGUE_JUMP_BYTES)
		moved = fail(error, "it is shorter than a jump");
	else if (prologue->end >
		 MAX(function->end, prologue->start + PROLOGUE_JUMP_BYTES))
		moved = fail(error, "its first instructions cannot be moved");
	else
		moved = move(&mover, function, error);
	if (moved)
		memcpy(prologue->replaced, code, PROLOGUE_JUMP_BYTES);
	cs_free(mover.insn, 1);
	cs_close(&mover.decoder);
	return moved;
}
