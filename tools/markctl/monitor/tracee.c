// SPDX-License-Identifier: MIT
/* Reads the registers and the memory of a thread that has stopped for markctl. */
#include "monitor/tracee.h"

#include <common/codemap.h>
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

#define BLOCK_BYTES 4096
#define STATUS_BYTES 16384

/* No real object has this many rows, so a larger count is not trusted. */
#define MAX_ROWS (1 << 24)

/* The process's objects, as they are now. */
struct remote_map {
	struct image *image;
	struct markpool_code *objects;
	uint32_t count;
};

static int find_site(const struct remote_map *map, __u64 pc,
		     struct markpool_site *site, int *budget);

#define MARKPOOL_UNWIND_MAP const struct remote_map
#define MARKPOOL_UNWIND_FIND find_site
#include <common/unwind.h>

/* The memory that is being unwound, and the block that was last read from it. */
static struct {
	int fd;
	uint64_t start;
	char bytes[BLOCK_BYTES];
} block;

static bool peek(int fd, void *to, size_t bytes, uint64_t address)
{
	return pread(fd, to, bytes, (off_t)address) == (ssize_t)bytes;
}

static inline int markpool_stack_read(__u64 address, __u64 *word)
{
	uint64_t start = address & -(uint64_t)BLOCK_BYTES;

	if (!start || address % sizeof(*word))
		return peek(block.fd, word, sizeof(*word), address);
	if (start != block.start)
		block.start = peek(block.fd, block.bytes, BLOCK_BYTES, start) ?
				      start :
				      0;
	memcpy(word, block.bytes + (address - start), sizeof(*word));
	return block.start != 0;
}

/* An object's table is the same in each process of an image, and is read once. */
static GBytes *rows_of(struct image *image, const struct markpool_code *code)
{
	void *key = GUINT_TO_POINTER(MARKPOOL_CODE_OBJECT(code->frame));
	size_t bytes = MIN(code->nr_rows, MAX_ROWS) * sizeof(*code->rows);
	GBytes *rows = g_hash_table_lookup(image->rows, key);

	if (!rows) {
		void *copy = g_malloc(bytes);

		if (!peek(block.fd, copy, bytes, (uintptr_t)code->rows))
			bytes = 0;
		rows = g_bytes_new_take(copy, bytes);
		g_hash_table_insert(image->rows, key, rows);
	}
	return rows;
}

/* Does the work of markpool_codemap_find() for another process. */
static int find_site(const struct remote_map *map, __u64 pc,
		     struct markpool_site *site, int *budget)
{
	*site = (struct markpool_site){
		.pc = pc, .frame = MARKPOOL_FRAME(MARKPOOL_KIND_ADDRESS, pc)
	};
	for (uint32_t at = 0; at < map->count; at++) {
		struct markpool_code code = map->objects[at];
		const struct markpool_row *row;
		__u64 offset;
		size_t bytes;

		if (!markpool_code_holds(&code, pc, &offset))
			continue;
		site->frame =
			MARKPOOL_FRAME(MARKPOOL_KIND_CODE, code.frame + offset);
		code.rows =
			g_bytes_get_data(rows_of(map->image, &code), &bytes);
		code.nr_rows = bytes / sizeof(*code.rows);
		row = markpool_code_row(&code, offset);
		if (row)
			*site = (struct markpool_site){ pc, site->frame,
							row->rule, row->fp,
							row->aux };
		break;
	}
	return pc >= MARKPOOL_LOWEST_PC && pc <= MARKPOOL_HIGHEST_PC;
}

static bool registers(int request, const struct tracee *tracee, long set,
		      void *values, size_t bytes)
{
	struct iovec buffer = { values, bytes };

	return !ptrace(request, tracee->tid, set, &buffer);
}

struct user_regs_struct tracee_registers(const struct tracee *tracee)
{
	struct user_regs_struct regs = {};

	registers(PTRACE_GETREGSET, tracee, NT_PRSTATUS, &regs, sizeof(regs));
	return regs;
}

void tracee_set_registers(const struct tracee *tracee,
			  struct user_regs_struct regs)
{
	registers(PTRACE_SETREGSET, tracee, NT_PRSTATUS, &regs, sizeof(regs));
}

#ifdef __x86_64__

static uint64_t thread_pointer(const struct tracee *tracee)
{
	return tracee_registers(tracee).fs_base;
}

static struct markpool_cursor cursor_of(const struct tracee *tracee)
{
	struct user_regs_struct regs = tracee_registers(tracee);

	return (struct markpool_cursor){ .pc = regs.rip,
					 .sp = regs.rsp,
					 .fp.value = regs.rbp,
					 .aux.value = regs.rbx,
					 .scratch = { { regs.r11 },
						      { regs.r10 } } };
}

#else

static uint64_t thread_pointer(const struct tracee *tracee)
{
	uint64_t pointer = 0;

	registers(PTRACE_GETREGSET, tracee, NT_ARM_TLS, &pointer,
		  sizeof(pointer));
	return pointer;
}

static struct markpool_cursor cursor_of(const struct tracee *tracee)
{
	struct user_regs_struct regs = tracee_registers(tracee);

	return (struct markpool_cursor){ .pc = regs.pc,
					 .sp = regs.sp,
					 .fp.value = regs.regs[29],
					 .aux.value = regs.regs[30],
					 .scratch = { { regs.regs[12] },
						      { regs.regs[9] } } };
}

#endif

bool tracee_bypasses(const struct tracee *tracee)
{
	struct markpool_local local;

	return peek(tracee->memory, &local, sizeof(local),
		    thread_pointer(tracee) +
			    tracee->member->image->local_offset) &&
	       local.bypass;
}

void tracee_unwind(struct tracee *tracee)
{
	struct remote_map map = { .image = tracee->member->image };
	struct markpool_cursor cursor = cursor_of(tracee);
	struct markpool_view view = {};

	block.fd = tracee->memory;
	block.start = 0;
	peek(block.fd, &view, sizeof(view), map.image->view_address);
	peek(block.fd, &map.count, sizeof(map.count),
	     view.codemap + offsetof(struct markpool_codemap, nr_objects));
	map.count = MIN(map.count, MARKPOOL_MAX_OBJECTS);
	map.objects = g_new0(struct markpool_code, map.count);
	peek(block.fd, map.objects, map.count * sizeof(*map.objects),
	     view.codemap + offsetof(struct markpool_codemap, objects));
	tracee->depth =
		markpool_unwind(&map, &cursor, tracee->frames, TRACEE_DEPTH);
	g_free(map.objects);
}

/* What follows @label in its status, until the next call; or "". */
static const char *status_field(const struct tracee *tracee, const char *label)
{
	static char text[STATUS_BYTES];
	ssize_t length = pread(tracee->status, text, sizeof(text) - 1, 0);
	const char *field;

	text[MAX(length, 0)] = '\0';
	field = strstr(text, label);
	return field ? field + strlen(label) : "";
}

uint64_t tracee_sleeps(const struct tracee *tracee)
{
	return g_ascii_strtoull(
		status_field(tracee, "\nvoluntary_ctxt_switches:"), NULL, 10);
}

bool tracee_handles(const struct tracee *tracee, int number)
{
	uint64_t caught =
		g_ascii_strtoull(status_field(tracee, "\nSigCgt:"), NULL, 16);

	return number && caught >> (number - 1) & 1;
}

bool tracee_is_dead(const struct tracee *tracee)
{
	return !*status_field(tracee, "\nVmSize:");
}
