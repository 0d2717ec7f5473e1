// SPDX-License-Identifier: GPL-2.0-only
/*
 * The unwinder on real stacks, beside libgcc's.
 * Runs on: host arm64
 */
#include <alloca.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

#include <common/unwind.h>

#include "kselftest_harness.h"
#include "spin.h"
#include "unwind/objects.h"
#include "unwind/unwind.h"

#define MAX 64
#define CUT MARKPOOL_FRAME(MARKPOOL_KIND_CUT, 0)

static __u64 ours[MAX];
static unsigned int depth;
static bool same;

static uintptr_t address_of(__u64 frame)
{
	if (MARKPOOL_FRAME_KIND(frame) != MARKPOOL_KIND_CODE)
		return MARKPOOL_FRAME_VALUE(frame);
	return mark_objects()->records[MARKPOOL_CODE_OBJECT(frame)]->bias +
	       MARKPOOL_CODE_VADDR(frame);
}

NAMED(take, void)
{
	depth = mark_backtrace(ours, MAX, __builtin_return_address(0));
	NO_TAIL_CALL();
}

NAMED(compare, void)
{
	void *theirs[MAX];
	unsigned int count = backtrace(theirs, MAX) - 1;

	depth = mark_backtrace(ours, MAX, __builtin_return_address(0));
	same = depth == count;
	/* Theirs are return addresses, but for a frame that was interrupted. */
	for (unsigned int i = 0; same && i < depth; i++)
		same = (uintptr_t)theirs[i + 1] - address_of(ours[i]) <= 1;
}

static __attribute__((constructor)) void read_tables(void)
{
	if (mark_objects_refresh())
		abort();
}

static int order(const void *a, const void *b)
{
	compare();
	return *(const int *)a - *(const int *)b;
}

TEST(through_libc)
{
	int numbers[] = { 3, 1, 2 };

	qsort(numbers, ARRAY_SIZE(numbers), sizeof(*numbers), order);
	EXPECT_TRUE(same);
}

static void on_signal(int number)
{
	(void)number;
	compare();
	NO_TAIL_CALL();
}

TEST(through_a_signal_on_another_stack)
{
	stack_t stack = { .ss_sp = malloc(1 << 16), .ss_size = 1 << 16 };
	struct sigaction action = { .sa_handler = on_signal,
				    .sa_flags = SA_ONSTACK };

	ASSERT_EQ(0, sigaltstack(&stack, NULL));
	ASSERT_EQ(0, sigaction(SIGUSR1, &action, NULL));
	raise(SIGUSR1);
	EXPECT_TRUE(same);
}

NAMED(realigned, size_t bytes)
{
	char aligned[64] __attribute__((aligned(128)));
	char *variable = alloca(bytes);

	compare();
	__asm__ volatile("" : : "r"(aligned), "r"(variable) : "memory");
}

NAMED(large, void)
{
	char frame[100000];

	realigned(getpid() % 64 + 1);
	__asm__ volatile("" : : "r"(frame) : "memory");
}

static void *thread_main(void *argument)
{
	large();
	return argument;
}

TEST(through_realigned_and_large_frames_to_a_thread_start)
{
	pthread_t thread;

	pthread_create(&thread, NULL, thread_main, NULL);
	pthread_join(thread, NULL);
	EXPECT_TRUE(same);
}

static char *barrier;

static void on_barrier(int number)
{
	(void)number;
	compare();
	mprotect(barrier, 1 << 18, PROT_READ | PROT_WRITE);
}

/* The build gives this file -fstack-clash-protection. */
NAMED(probed, void)
{
	char frame[1 << 20];

	__asm__ volatile("" : : "r"(frame) : "memory");
}

static void *meet_barrier(void *argument)
{
	stack_t stack = { .ss_sp = malloc(1 << 16), .ss_size = 1 << 16 };

	sigaltstack(&stack, NULL);
	barrier = (char *)(((uintptr_t)&stack - (1 << 19)) & -(1UL << 16));
	mprotect(barrier, 1 << 18, PROT_NONE);
	probed();
	return argument;
}

TEST(from_a_fault_in_a_stack_probe_loop)
{
	struct sigaction action = { .sa_handler = on_barrier,
				    .sa_flags = SA_ONSTACK };
	pthread_t thread;

	ASSERT_EQ(0, sigaction(SIGSEGV, &action, NULL));
	pthread_create(&thread, NULL, meet_barrier, NULL);
	pthread_join(thread, NULL);
	EXPECT_GT(depth, 4);
	EXPECT_NE(CUT, ours[depth - 1]);
	EXPECT_TRUE(same);
}

NAMED(recurse, int levels)
{
	if (levels)
		recurse(levels - 1);
	else
		take();
	NO_TAIL_CALL();
}

static unsigned int cuts(void)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < depth; i++)
		count += ours[i] == CUT;
	return count;
}

TEST(deep_stack_keeps_both_ends)
{
	__u64 shallow[MAX];
	unsigned int outer = 0;

	for (volatile int levels = 1; levels < 3 * MAX; levels++) {
		recurse(levels);
		if (levels == 1) {
			memcpy(shallow, ours, sizeof(ours));
			outer = depth - 2;
		}
		/* The unwinder's own frames take some of the room. */
		if (levels + outer + 4 < MAX)
			ASSERT_EQ(0, cuts());
		ASSERT_EQ(depth < levels + outer + 1, cuts());
		ASSERT_EQ(shallow[0], ours[0]);
		ASSERT_EQ(0, memcmp(shallow + 3, ours + depth - outer + 1,
				    (outer - 1) * sizeof(*ours)));
	}
}

TEST(endless_stack_is_cut_at_its_end_too)
{
	recurse(10000);
	EXPECT_GT(depth, MAX - 4);
	EXPECT_EQ(2, cuts());
	EXPECT_EQ(CUT, ours[depth - 1]);
}

static void *in_sandbox(void *argument)
{
	unsigned int *cuts_seen = argument;
	pthread_attr_t attributes;
	size_t size;
	char *low;

	mark_sandboxed = true;
	take();
	cuts_seen[0] = cuts();
	pthread_getattr_np(pthread_self(), &attributes);
	pthread_attr_getstack(&attributes, (void **)&low, &size);
	mark_backtrace_bounds(low, low + size);
	large();
	cuts_seen[1] = cuts();
	return NULL;
}

TEST(in_a_sandbox_only_the_bounds_vouch_for_the_stack)
{
	unsigned int cuts_seen[2];
	pthread_t thread;

	pthread_create(&thread, NULL, in_sandbox, cuts_seen);
	pthread_join(thread, NULL);
	EXPECT_EQ(1, cuts_seen[0]);
	EXPECT_EQ(0, cuts_seen[1]);
	EXPECT_TRUE(same);
}

/* With no table: calls @function with @fp, or with a frame record if it is 0. */
void without_table(void (*function)(void), uintptr_t fp);
#ifdef __aarch64__
__asm__(".text; .balign 64; .skip 64; without_table:\n"
	"stp x29, x30, [sp, #-16]!; mov x29, sp; cbz x1, 1f; mov x29, x1\n"
	"1: blr x0; ldp x29, x30, [sp], #16; ret; .skip 64");
#else
__asm__(".text; .balign 64; .skip 64; without_table:\n"
	"push %rbp; mov %rsp, %rbp; test %rsi, %rsi; cmovnz %rsi, %rbp\n"
	"call *%rdi; pop %rbp; ret; .skip 64");
#endif

TEST(frame_pointers_bridge_code_that_has_no_table)
{
	unsigned int direct;

	take();
	direct = depth;
	without_table(take, 0);
	EXPECT_EQ(direct + 1, depth);
	EXPECT_NE(CUT, ours[depth - 1]);
}

TEST(junk_frame_pointer_cuts_the_stack_and_keeps_errno)
{
	const uintptr_t here = (uintptr_t)__builtin_frame_address(0);
	const uintptr_t junk[] = { 1, 8, here + 3, here + (1ULL << 32), -8ULL };

	for (size_t i = 0; i < ARRAY_SIZE(junk); i++) {
		errno = EDOM;
		without_table(take, junk[i]);
		EXPECT_EQ(EDOM, errno);
		EXPECT_EQ(2, depth);
		EXPECT_EQ(CUT, ours[1]);
	}
}

static void *point_at_page_that_goes(void *page)
{
	without_table(take, (uintptr_t)page);
	munmap(page, getpagesize());
	without_table(take, (uintptr_t)page);
	return NULL;
}

TEST(frame_pointer_into_memory_that_has_gone_cuts_the_stack)
{
	const size_t size = 1 << 20;
	char *stack = mmap(NULL, size + getpagesize(), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stack, size);
	ASSERT_EQ(0, pthread_create(&thread, &attributes,
				    point_at_page_that_goes, stack + size));
	pthread_join(thread, NULL);
	EXPECT_EQ(2, depth);
	EXPECT_EQ(CUT, ours[1]);
}

static inline int markpool_stack_read(__u64 address, __u64 *word)
{
	*word = *(const __u64 *)address;
	return 1;
}

#ifdef __aarch64__
#define NOPS(bytes) ".rept " #bytes " / 4; nop; .endr\n"
#else
#define NOPS(bytes) ".nops " #bytes "\n"
#endif

/* Defines @name as @bytes of NOPs that no table describes, followed by @next. */
#define PADDING(name, bytes, next)                                      \
	extern const char name[] __attribute__((visibility("hidden"))); \
	__asm__(".text; .balign 64; .skip 64; .globl " #name "; " #name \
		":\n" NOPS(bytes) next)
#define DESCRIBED ".cfi_startproc; ret; .cfi_endproc"

PADDING(short_padding, 4, DESCRIBED);
PADDING(medium_padding, 16, DESCRIBED);
PADDING(long_padding, 60, DESCRIBED);
PADDING(nops_in_bare_code, 16, "ret; .skip 64");

/* Whether a thread that is interrupted at @pc is found to have just been called. */
static bool has_no_frame(const char *pc)
{
	__u64 caller = (uintptr_t)compare + 1, frames[3] = { 0 };
	const struct markpool_cursor at = { .pc = (uintptr_t)pc,
					    .sp = (uintptr_t)&caller,
					    .aux.value = caller };

	markpool_unwind(&mark_objects()->map, &at, frames, ARRAY_SIZE(frames));
	return address_of(frames[1]) == caller - 1;
}

TEST(padding_that_runs_into_a_function_has_no_frame)
{
	EXPECT_TRUE(has_no_frame(short_padding));
	EXPECT_TRUE(has_no_frame(medium_padding));
	EXPECT_TRUE(has_no_frame(long_padding));
	EXPECT_FALSE(has_no_frame(nops_in_bare_code));
}

#ifdef __x86_64__
static volatile unsigned int steps, cut_steps;

static void on_step(int number, siginfo_t *step, void *context)
{
	take();
	steps++;
	cut_steps += ours[depth - 1] == CUT;
}

NAMED(flip_trap_flag, void)
{
	__asm__ volatile("pushf; .cfi_adjust_cfa_offset 8\n"
			 "xorw $0x100, (%%rsp); popf; .cfi_adjust_cfa_offset -8"
			 :
			 :
			 : "memory", "cc");
}

TEST(every_instruction_of_lazy_binding_stdio_and_the_vdso)
{
	const struct sigaction action = { .sa_sigaction = on_step,
					  .sa_flags = SA_SIGINFO };
	char text[64];

	sigaction(SIGTRAP, &action, NULL);
	flip_trap_flag();
	snprintf(text, sizeof(text), "%g %ld", strtod("2.5", NULL), time(NULL));
	flip_trap_flag();
	EXPECT_GT(steps, 2000);
	EXPECT_EQ(0, cut_steps);
}
#else
extern const int32_t jump_to_plt[] __attribute__((visibility("hidden")));
__asm__(".text; .globl jump_to_plt; jump_to_plt: b getppid");

TEST(every_instruction_of_the_plt_is_known_for_a_stub)
{
	const int32_t *at = jump_to_plt + (int32_t)(*jump_to_plt * 64U) / 64;

	for (int i = 0; i < 4; i++)
		EXPECT_EQ(0, markpool_stub_depth((uintptr_t)(at + i)));
	while ((uint32_t)*at != MARKPOOL_PLT_PUSH)
		at--;
	for (int i = 0; i < 5; i++)
		EXPECT_EQ(i ? 16 : 0, markpool_stub_depth((uintptr_t)(at + i)));
	EXPECT_EQ(MARKPOOL_NO_STUB, markpool_stub_depth((uintptr_t)compare));
}
#endif

TEST_HARNESS_MAIN
