// SPDX-License-Identifier: MIT
/*
 * Makes each call of a function of --within a scope.
 *
 * The function's first instructions become a jump to a thunk, which calls us and
 * then runs them. We put a stub in place of the return address, so the function
 * has its stack as always, and whatever it tail-calls returns to us too. A stub
 * stands for one caller for good, so no longjmp() or coroutine can lead it astray.
 */
#include "run/within.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include "kernel/region.h"
#include "run/detour.h"
#include "run/libc.h"
#include "run/objects.h"
#include "run/open_calls.h"
#include "run/threads.h"
#include "unwind/objects.h"

/* Objects with such functions that a process can have loaded in its life. */
#define MAX_DIVERTED 1024

/* Half of what a jump can reach, which leaves the object the other half. */
#define NEAR (1UL << 30)

/* "call *enter(%rip)" */
#define CALL_BYTES 6

struct thunk {
	uint8_t call[CALL_BYTES];
	uint8_t moved[RUN_MOVED_BYTES];
	void (*enter)(void);
	uint8_t *jump; /* what leads here */
	uint64_t frame; /* the function, as a call tree has it */
	uint64_t names; /* a bit for each --within that it answers to */
};

static struct diverted {
	uint32_t index;
	uint32_t count;
	struct thunk *thunks; /* or NULL */
	uintptr_t start; /* where its code was when those were made */
	const uint8_t *witness; /* one of the jumps, or NULL */
	uint8_t replaced[RUN_JUMP_BYTES]; /* what a reload puts back there */
} diverted[MAX_DIVERTED];

static uint32_t nr_diverted;

_Atomic uintptr_t detour_callers[DETOUR_STUBS];
uint64_t detour_xsave_bytes;

_Static_assert(offsetof(struct self, local.bypass) == DETOUR_BYPASS,
	       "the assembly finds the bypass");
_Static_assert(DETOUR_STUBS == RUN_STUBS && DETOUR_STUB_BYTES == RUN_STUB_BYTES,
	       "markctl finds the stubs");

static bool is_stub(uintptr_t address)
{
	return address - (uintptr_t)detour_stubs <
	       DETOUR_STUBS * sizeof(*detour_stubs);
}

bool within_is_link(uintptr_t address)
{
	return is_stub(address - DETOUR_LINK) ||
	       address - (uintptr_t)detour_callers < sizeof(detour_callers);
}

static bool claim(_Atomic uint64_t *place, uint64_t value)
{
	uint64_t found = *place;

	if (!found && atomic_compare_exchange_strong(place, &found, value))
		return true;
	return found == value;
}

/* Claims a stub in the record, which all processes share. NULL if none is left. */
static const char *stub_for(const struct thunk *thunk, uintptr_t caller)
{
	uint32_t hash = markpool_tree_hash(thunk->frame, caller);

	for (int probe = 0; probe < DETOUR_STUBS; probe++) {
		uint32_t at = (hash + probe) % DETOUR_STUBS;

		if (claim(&sensor.record->within.functions[at], thunk->frame) &&
		    claim(&detour_callers[at], caller))
			return detour_stubs[at];
	}
	return NULL;
}

static void note_called(const struct thunk *thunk)
{
	_Atomic uint64_t *called = &sensor.record->within.called;
	struct markpool_event event;

	if (!(thunk->names & ~*called))
		return;
	event = markpool_event_of(&sensor.record->slots, self.local.slot);
	if (run_now_ns() >= markpool_scope_start(event.process, event.thread))
		*called |= thunk->names;
}

void within_entered(uintptr_t *stack)
{
	const struct thunk *thunk = (struct thunk *)(stack[0] - CALL_BYTES);
	uintptr_t *caller = &stack[1];
	const char *stub;

	if (!threads_know_self())
		return;
	note_called(thunk);
	/* A tail call is part of the call that makes it. */
	if (is_stub(*caller))
		return;
	stub = stub_for(thunk, *caller);
	if (!stub) {
		sensor.record->within.missed = true;
		return;
	}
	/* Fault these in now: the module reads both, and no fault is the function's. */
	(void)*(volatile const char *)stub;
	(void)*(volatile const char *)(stub + DETOUR_LINK);
	*caller = (uintptr_t)stub;
	open_calls_enter((uintptr_t)caller, (uintptr_t)thunk->jump);
}

void within_returned(uintptr_t *stack)
{
	if (!open_calls_return((uintptr_t)stack, (const void *)*stack))
		sensor.record->within.resumed = true;
	*stack = detour_callers[(*stack - (uintptr_t)detour_stubs) /
				DETOUR_STUB_BYTES];
}

_Unwind_Reason_Code within_unwound(int version, _Unwind_Action actions)
{
	BYPASS;

	if (actions & _UA_CLEANUP_PHASE)
		open_calls_unwind();
	return _URC_CONTINUE_UNWIND;
}

/* A library with no start-up code loads unseen, until its host calls dlsym(). */
typeof(dlsym) *within_before_dlsym(void)
{
	static typeof(dlsym) *_Atomic next;

	if (sensor.plan.within && !self.local.bypass)
		objects_refresh();
	if (!next)
		next = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
	return next;
}

/* glibc scrambles the stack pointer with a word of the thread's descriptor. */
void within_jumping(const struct __jmp_buf_tag *target)
{
	uintptr_t stack = target->__jmpbuf[6];
	BYPASS;

	asm("ror $17, %0; xor %%fs:0x30, %0" : "+r"(stack));
	open_calls_jump(stack);
}

static uint64_t xsave_bytes(void)
{
	unsigned int size, offset, features, unused;
	uint64_t bytes = 512 + 64;

	__cpuid(1, unused, unused, features, unused);
	if (!(features & bit_OSXSAVE))
		return 0;
	for (int part = 2; DETOUR_XSAVE_PARTS >> part; part++) {
		__cpuid_count(0xd, part, size, offset, unused, unused);
		if (DETOUR_XSAVE_PARTS >> part & 1 && offset + size > bytes)
			bytes = offset + size;
	}
	return bytes;
}

void within_expect(uint32_t index, uint32_t count)
{
	if (!count)
		return;
	if (!nr_diverted)
		detour_xsave_bytes = xsave_bytes();
	if (nr_diverted == MAX_DIVERTED)
		sensor.record->within.missed = true;
	else
		diverted[nr_diverted++] =
			(struct diverted){ .index = index, .count = count };
}

/* Maps within a jump of @start. It looks below, as the brk heap lies above. */
static void *map_near(uintptr_t start, size_t bytes)
{
	for (uintptr_t gap = 0; gap < NEAR && gap < start;
	     gap = gap * 3 / 2 + bytes) {
		char *memory = libc()->mmap((void *)(start - gap), bytes,
					    PROT_READ | PROT_WRITE,
					    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (memory == MAP_FAILED)
			return NULL;
		if ((uintptr_t)memory - start + NEAR < 2 * NEAR)
			return memory;
		munmap(memory, bytes);
	}
	errno = ENOMEM;
	return NULL;
}

/* On failure the thunk has no jump, and markctl has been told or knows why. */
static void make_thunk(struct thunk *thunk, uint32_t index, uint32_t number)
{
	const struct markpool_code *code = &mark_objects()->map.objects[index];
	uintptr_t bias = code->start - MARKPOOL_CODE_VADDR(code->frame);
	const uint32_t to_enter = offsetof(struct thunk, enter) - CALL_BYTES;
	struct run_message message = { .kind = RUN_DIVERT };
	uint8_t *jump;

	message.divert.object = MARKPOOL_CODE_OBJECT(code->frame);
	message.divert.number = number;
	message.divert.bias = bias;
	message.divert.moved_to = (uintptr_t)thunk->moved;
	if (!sensor_ask(&message) || message.result)
		return;
	jump = (uint8_t *)(bias + message.divert.jump);
	if (memcmp(jump, message.divert.replaced, RUN_JUMP_BYTES)) {
		sensor_tell(
			RUN_REFUSE,
			"--within: something else has changed the code of %s",
			message.text);
		return;
	}
	*thunk = (struct thunk){
		.call = { 0xff, 0x15 },
		.enter = detour_enter,
		.jump = jump,
		.frame = MARKPOOL_CODE(message.divert.object,
				       message.divert.jump),
		.names = message.divert.names,
	};
	memcpy(thunk->call + 2, &to_enter, sizeof(to_enter));
	memcpy(thunk->moved, message.divert.moved, sizeof(thunk->moved));
}

/* The page stays executable, as it may hold the very code that does this. */
static bool write_jump(const struct thunk *thunk)
{
	char *page = (char *)((uintptr_t)thunk->jump & -mark_page_size());
	size_t bytes = (char *)thunk->jump + RUN_JUMP_BYTES - page;
	int32_t distance = (int32_t)((uintptr_t)thunk - (uintptr_t)thunk->jump -
				     RUN_JUMP_BYTES);

	if (mprotect(page, bytes, PROT_READ | PROT_WRITE | PROT_EXEC))
		return false;
	thunk->jump[0] = 0xe9;
	memcpy(thunk->jump + 1, &distance, sizeof(distance));
	return !mprotect(page, bytes, PROT_READ | PROT_EXEC);
}

static bool is_diverted(const struct diverted *object, uintptr_t start)
{
	return object->start == start &&
	       (!object->witness ||
		memcmp(object->witness, object->replaced, RUN_JUMP_BYTES) != 0);
}

static void note_stubs(void)
{
	int budget = MARKPOOL_MAX_OBJECTS;
	struct markpool_site site;

	if (markpool_codemap_find(&mark_objects()->map, (uintptr_t)detour_stubs,
				  &site, &budget))
		sensor.record->within.stubs = site.frame;
}

/* An object is diverted before its constructors run, so no thread is in it. */
static bool divert(struct diverted *object, uintptr_t start)
{
	size_t bytes = object->count * sizeof(struct thunk);
	struct thunk *thunks;

	if (object->thunks)
		munmap(object->thunks, bytes);
	thunks = map_near(start, bytes);
	object->thunks = thunks;
	object->start = start;
	object->witness = NULL;
	if (!thunks)
		return false;
	note_stubs();
	for (uint32_t at = 0; at < object->count; at++)
		make_thunk(&thunks[at], object->index, at);
	if (mprotect(thunks, bytes, PROT_READ | PROT_EXEC))
		return false;
	for (uint32_t at = 0; at < object->count; at++) {
		if (!thunks[at].jump)
			continue;
		object->witness = NULL;
		memcpy(object->replaced, thunks[at].jump, RUN_JUMP_BYTES);
		if (!write_jump(&thunks[at]))
			return false;
		object->witness = thunks[at].jump;
	}
	return true;
}

void within_divert(void)
{
	for (struct diverted *at = diverted; at < diverted + nr_diverted;
	     at++) {
		uintptr_t start = mark_objects()->map.objects[at->index].start;

		if (start && !is_diverted(at, start) && !divert(at, start))
			sensor_tell(RUN_REFUSE,
				    "--within cannot change the code of %s: %s",
				    mark_objects()->records[at->index]->path,
				    strerrordesc_np(errno));
	}
}

#else /* markctl refuses --within. */

void within_expect(uint32_t index, uint32_t count)
{
}

void within_divert(void)
{
}

bool within_is_link(uintptr_t address)
{
	return false;
}

void within_jumping(const struct __jmp_buf_tag *target)
{
}

#endif
