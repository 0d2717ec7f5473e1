// SPDX-License-Identifier: GPL-2.0-only
/*
 * The rows made from real libraries say what libdw says of the same addresses.
 * Runs on: host
 */
#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>

#include "kselftest_harness.h"
#include "unwind/dwarf.h"
#include "unwind/objects.h"
#include "unwind/unwind.h"

/* In words from the CFA, as a row has it. */
static int slot_of(Dwarf_Frame *frame, int reg)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	dwarf_frame_register(frame, reg, room, &ops, &count);
	if (count != 2 || ops[1].atom != DW_OP_plus_uconst)
		return 0;
	return (int)((int64_t)ops[1].number / 8);
}

static bool agrees(Dwarf_Frame *frame, const struct markpool_row *row)
{
	static const Dwarf_Word base[] = { [MARKPOOL_RULE_SP] = REG_SP,
					   [MARKPOOL_RULE_FP] = REG_FP,
					   [MARKPOOL_RULE_AUX] = REG_AUX };
	static const Dwarf_Word scratch[] = { REG_SCRATCH_0, REG_SCRATCH_1 };
	uint8_t rule = row->rule;
	Dwarf_Op room[3], *ops;
	size_t count;
	bool signal;

	dwarf_frame_info(frame, NULL, NULL, &signal);
	if (signal)
		return rule == MARKPOOL_RULE_SIGNAL;
	dwarf_frame_register(frame, REG_RETURN, room, &ops, &count);
	if (!count && ops)
		return rule == MARKPOOL_RULE_END;
	if (slot_of(frame, REG_RETURN) != -1 && !RETURN_IS_AUX)
		return rule == MARKPOOL_RULE_CUT;
	dwarf_frame_cfa(frame, &ops, &count);
	if (count == 9 && ops[1].atom == DW_OP_breg16)
		return row->rule == MARKPOOL_RULE(MARKPOOL_RULE_PLT,
						  ops[4].atom - DW_OP_lit0);
	if (count == 2 && ops[0].atom == DW_OP_breg0 + REG_FP)
		return row->rule ==
		       MARKPOOL_RULE(MARKPOOL_RULE_REALIGNED, -ops[0].number);
	for (int i = MARKPOOL_RULE_SP; i <= MARKPOOL_RULE_AUX; i++)
		if (count == 1 && ops[0].number == base[i])
			return row->rule == MARKPOOL_RULE(i, ops[0].number2) &&
			       row->fp == slot_of(frame, REG_FP) &&
			       row->aux == slot_of(frame, REG_AUX);
	for (int i = 0; i < MARKPOOL_NR_SCRATCH; i++)
		if (count == 1 && ops[0].number == scratch[i] &&
		    row->rule != MARKPOOL_RULE_CUT)
			return row->rule ==
			       MARKPOOL_RULE_SCRATCH(i, ops[0].number2);
	return row->rule == MARKPOOL_RULE_CUT;
}

/* Returns how many addresses agreed, or minus the first that does not. */
static long compare(const struct markpool_object *record,
		    const struct markpool_code *code)
{
	int fd = open(record->path, O_RDONLY);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
	long agreed = 0;

	for (Dwarf_Addr at = 0; at < record->length && agreed >= 0; at++) {
		const struct markpool_row *row;
		Dwarf_Frame *frame;
		Dwarf_Addr end;

		if (dwarf_cfi_addrframe(cfi, record->vaddr + at, &frame))
			continue;
		dwarf_frame_info(frame, NULL, &end, NULL);
		/* Both ends of each of libdw's ranges. */
		for (int side = 0; side < 2 && agreed >= 0; side++) {
			at = side ? end - record->vaddr - 1 : at;
			row = markpool_code_row(code, at);
			agreed = row && agrees(frame, row) ?
					 agreed + 1 :
					 -(long)(record->vaddr + at);
		}
		free(frame);
	}
	dwarf_cfi_end(cfi);
	elf_end(elf);
	close(fd);
	return agreed;
}

TEST(rows_agree_with_libdw)
{
	struct mark_objects *objects;
	long total = 0;

	elf_version(EV_CURRENT);
	ASSERT_NE(NULL, dlopen("libstdc++.so.6", RTLD_NOW));
	ASSERT_NE(NULL, dlopen("libsqlite3.so.0", RTLD_NOW));
	ASSERT_EQ(0, mark_objects_refresh());
	objects = mark_objects();
	for (__u32 i = 0; i < objects->map.nr_objects; i++) {
		const struct markpool_object *record = objects->records[i];
		long agreed;

		if (record->path[0] != '/')
			continue;
		agreed = compare(record, &objects->map.objects[i]);
		EXPECT_GT(agreed, 0)
		TH_LOG("%s at %#lx", record->path, -agreed);
		total += agreed;
	}
	EXPECT_GT(total, 100000);
}

TEST_HARNESS_MAIN
