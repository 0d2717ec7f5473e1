// SPDX-License-Identifier: MIT
/* Stack overflow, turned into mark_storage_error. */
#include "core/overflow.h"

#include <errno.h>
#include <mark/units.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <ucontext.h>

#include "core/code.h"
#include "core/error.h"
#include "core/stack.h"

/* How far below the stack pointer code may write: red zones, pushes, probes. */
#define BELOW_SP 4096

/* By default the kernel maps nothing else this near below the main stack. */
#define MAIN_GAP (64 << 20)

MARK_TLS bool mark_stack_watched;

static MARK_TLS struct mark_stack stack;
static MARK_TLS stack_t displaced;
static struct sigaction previous;
static pthread_key_t signal_stack_key;
static bool have_key;

#if defined(__x86_64__)
#define FAULT_PC(machine) ((machine)->gregs[REG_RIP])
#define FAULT_SP(machine) ((machine)->gregs[REG_RSP])

/*
 * A signal handler starts with the default rounding mode and traps. The raise
 * never returns through the kernel, which would have restored them.
 */
static void restore_float_modes(const mcontext_t *machine)
{
	__asm__ __volatile__("fldcw %0; ldmxcsr %1"
			     :
			     : "m"(machine->fpregs->cwd),
			       "m"(machine->fpregs->mxcsr));
}
#else
#define FAULT_PC(machine) ((machine)->pc)
#define FAULT_SP(machine) ((machine)->sp)

static void restore_float_modes(const mcontext_t *machine)
{
}
#endif

static bool overflowed_signal_stack(uintptr_t address)
{
	return stack.signal_stack &&
	       (uintptr_t)stack.signal_stack - address - 1 < MARK_GUARD_BYTES;
}

static bool overflowed_stack(uintptr_t address, const mcontext_t *machine)
{
	uintptr_t sp = FAULT_SP(machine);

	if (address >= (uintptr_t)stack.top || address + BELOW_SP < sp ||
	    address == (uintptr_t)FAULT_PC(machine))
		return false;
	if (stack.lowest)
		return address >= (uintptr_t)stack.lowest;
	return address < sp + MARK_GUARD_BYTES;
}

/* Hands a signal that is no overflow to the disposition that we replaced. */
static void pass_on(int signo, siginfo_t *info, void *context)
{
	struct sigaction action = previous;
	bool sent = info->si_code <= 0;

	if (action.sa_handler == SIG_IGN && sent)
		return;
	if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
		/* A fault comes again by itself, with its true address. */
		signal(signo, SIG_DFL);
		if (sent)
			raise(signo);
		return;
	}
	if (action.sa_flags & SA_RESETHAND)
		previous.sa_handler = SIG_DFL;
	if (!(action.sa_flags & SA_NODEFER))
		sigaddset(&action.sa_mask, signo);
	pthread_sigmask(SIG_BLOCK, &action.sa_mask, NULL);
	if (action.sa_flags & SA_SIGINFO)
		action.sa_sigaction(signo, info, context);
	else
		action.sa_handler(signo);
}

static void describe(char *text, size_t room, size_t size)
{
	char thread[16] = "";

	prctl(PR_GET_NAME, thread);
	snprintf(text, room, "stack overflow in %s \"%s\" (%s)",
		 stack.task ? "task" : "thread",
		 stack.task ? stack.task : thread, mark_format_size(size).text);
}

/* No signal is blocked here, so the raise has no mask to restore. */
static void on_fault(int signo, siginfo_t *info, void *context)
{
	const mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
	uintptr_t address = (uintptr_t)info->si_addr;
	bool fault = info->si_code == SEGV_MAPERR ||
		     info->si_code == SEGV_ACCERR;
	size_t size = stack.size;
	char what[96];

	if (fault && overflowed_signal_stack(address)) {
		describe(what, sizeof(what), MARK_SIGNAL_STACK_BYTES);
		mark_die("%s, on the stack for handling an overflow", what);
	}
	if (!fault || !overflowed_stack(address, machine)) {
		pass_on(signo, info, context);
		return;
	}
	if (!size)
		size = (uintptr_t)stack.top - mark_whole_pages(address + 1);
	describe(what, sizeof(what), size);
	if (!mark_code_abandonable(FAULT_PC(machine)))
		mark_die("%s, inside libc or libmark, which may hold a lock",
			 what);
	restore_float_modes(machine);
	mark_raise(mark_storage_error, "%s", what);
}

void mark_unwatch_stack(void)
{
	stack_t current;

	/* A sanitizer unmaps the signal stack that the thread ends with. */
	if (!sigaltstack(NULL, &current) &&
	    current.ss_sp == stack.signal_stack + BELOW_SP)
		sigaltstack(&displaced, NULL);
	stack = (struct mark_stack){ 0 };
	mark_stack_watched = false;
}

static void release_signal_stack(void *mapping)
{
	mark_unwatch_stack();
	munmap(mapping, MARK_GUARD_BYTES + MARK_SIGNAL_STACK_BYTES);
}

static void install_handler(void)
{
	struct sigaction action = {
		.sa_sigaction = on_fault,
		.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART,
	};

	mark_code_survey();
	have_key = !pthread_key_create(&signal_stack_key, release_signal_stack);
	/* This takes two calls, so that @previous is set before on_fault() runs. */
	sigaction(SIGSEGV, NULL, &previous);
	sigaction(SIGSEGV, &action, NULL);
}

void mark_watch_known_stack(const struct mark_stack *known)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	/*
	 * If a thread faults with its stack pointer near the end of its signal
	 * stack, the kernel kills it. So we declare less than is mapped: an
	 * overflow is then past the end, and on_fault() can report it.
	 */
	stack_t ours = { .ss_sp = known->signal_stack + BELOW_SP,
			 .ss_size = MARK_SIGNAL_STACK_BYTES - BELOW_SP };
	sigset_t segv;

	stack = *known;
	mark_stack_watched = true;
	if (sigaltstack(NULL, &displaced) || displaced.ss_flags & SS_DISABLE ||
	    displaced.ss_size < ours.ss_size)
		sigaltstack(&ours, NULL);
	pthread_once(&once, install_handler);
	/* Programs block every signal in their workers, and a fault then kills. */
	sigemptyset(&segv);
	sigaddset(&segv, SIGSEGV);
	pthread_sigmask(SIG_UNBLOCK, &segv, NULL);
}

static char *map_guard(char *at, size_t bytes)
{
	return mmap(at, bytes, PROT_NONE,
		    MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
}

/* The limit is a guard, because children would inherit a lower RLIMIT_STACK. */
static void limit_main_stack(char *floor, size_t size)
{
	if ((char *)__builtin_frame_address(0) < floor + 2 * BELOW_SP)
		mark_quit(
			"MARK_STACK is %s, and the main thread has used that already",
			mark_format_size(size).text);
	if (map_guard(floor - MARK_GUARD_BYTES, MARK_GUARD_BYTES) == MAP_FAILED)
		mark_quit("cannot apply MARK_STACK: %m");
}

static struct mark_stack find_stack(void)
{
	struct mark_stack found = { 0 };
	char *floor;

	if (!mark_on_main_stack()) {
		/* At the top are the descriptor and TLS, in either order. */
		found.top = (char *)mark_whole_pages(
			MAX(pthread_self(), (uintptr_t)&errno));
		return found;
	}
	found.top = mark_main_stack_top();
	floor = mark_main_stack_floor();
	if (floor) {
		found.size = found.top - floor;
		found.lowest = floor - MAIN_GAP;
	}
	if (mark_main_stack_setting())
		limit_main_stack(floor, found.size);
	return found;
}

int mark_watch_stack(void)
{
	int saved_errno = errno;
	struct mark_stack found;
	char *mapping;

	if (stack.signal_stack)
		return 0;
	/* This stays set on failure, or every try would make these system calls. */
	mark_stack_watched = true;
	found = find_stack();
	mapping = map_guard(NULL, MARK_GUARD_BYTES + MARK_SIGNAL_STACK_BYTES);
	if (mapping == MAP_FAILED)
		return mark_fail(ENOMEM, "cannot map a signal stack: %m");
	found.signal_stack = mapping + MARK_GUARD_BYTES;
	if (mprotect(found.signal_stack, MARK_SIGNAL_STACK_BYTES,
		     PROT_READ | PROT_WRITE)) {
		munmap(mapping, MARK_GUARD_BYTES + MARK_SIGNAL_STACK_BYTES);
		return mark_fail(ENOMEM, "cannot map a signal stack: %m");
	}
	mark_watch_known_stack(&found);
	if (have_key)
		pthread_setspecific(signal_stack_key, mapping);
	errno = saved_errno;
	return 0;
}

/* A limit that was asked for holds whether or not the program ever tries. */
static __attribute__((constructor)) void apply_main_stack_setting(void)
{
	if (mark_main_stack_setting() && mark_on_main_stack())
		mark_watch_stack();
}
