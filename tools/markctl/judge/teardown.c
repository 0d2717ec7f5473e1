// SPDX-License-Identifier: MIT
/* Tells the teardown of a thread from its work, by the stack. */
#include "judge/teardown.h"

#include "symbols/owner.h"
#include "symbols/regex.h"

#define LIBCXX "std::__\\w+::"
#define LIBCXX_STATE \
	LIBCXX "tuple<" LIBCXX "unique_ptr<" LIBCXX "__thread_struct,.*>"
#define ABI_TAG "(\\[abi:\\w+\\])?"
#define RUST_HANDLE \
	"std::thread::(\\w+::)?(JoinHandle|ScopedJoinHandle|JoinInner)<"

/* Functions that do nothing but end a thread, or release what is left of it. */
DEFINE_REGEX(
	ending,
	/* Of glibc's, only the first is sure to have a name. */
	"^(_dl_deallocate_tls|__nptl_free_tcb|__pthread_clockjoin_ex)$",
	"^_*(pthread|thrd)_(detach|join|(try|timed|clock)join_np)$",
	"^std::(__\\w+::)?thread::(join|detach)$",
	/* The state of a std::thread, in libstdc++ and in libc++. */
	"^std::thread::_State_impl<.*>::~_State_impl$",
	"^" LIBCXX "unique_ptr<" LIBCXX_STATE "::~unique_ptr" ABI_TAG "$",
	"^" LIBCXX_STATE "::~tuple" ABI_TAG "$",
	/* Joining and detaching in Rust. */
	"^<?" RUST_HANDLE ".*>::join$",
	"^core::ptr::drop_in_place(::)?<(core::option::Option<)?" RUST_HANDLE);

/* Rust's routine for a thread, which calls the closure through RUST_WORK. */
DEFINE_REGEX(rust_routine, "^<?std::sys::[\\w:]*Thread>?::new::thread_start$");

/* With no preload, only the stack tells that a thread or a process is ending. */
DEFINE_REGEX(exiting,
	     "^_*(GI_+)?(exit|Exit|quick_exit|run_exit_handlers|pthread_exit)$",
	     "^_*(GI_+)?(call_tls_dtors|nptl_deallocate_tsd)$");

/* The system calls that glibc makes before and after a thread's routine. */
DEFINE_REGEX(thread_call,
	     "^(rseq|set_robust_list|rt_sigprocmask|madvise|exit)$");

#define RUST_WORK "__rust_begin_short_backtrace"
#define RUST_DROP "core::ptr::drop_in_place<"

/* What a frame's name says. */
enum sign {
	SIGN_UNTRIED,
	SIGN_NONE,
	SIGN_ENDING,
	SIGN_RUST_ROUTINE,
	SIGN_RUST_WORK,
};

struct judge {
	const struct run *run;
	enum sign *signs; /* by label */
};

static enum sign find_sign(const char *function)
{
	if (regex_finds(&ending, function))
		return SIGN_ENDING;
	if (regex_finds(&rust_routine, function))
		return SIGN_RUST_ROUTINE;
	return function && strstr(function, RUST_WORK) ? SIGN_RUST_WORK :
							 SIGN_NONE;
}

static enum sign sign_of(struct judge *judge, uint32_t stack)
{
	enum sign *sign = &judge->signs[judge->run->stacks.nodes[stack].label];

	if (*sign == SIGN_UNTRIED)
		*sign = find_sign(run_frame(judge->run, stack)->function);
	return *sign;
}

/*
 * Whether @stack ends where the closure of a Rust thread drops itself, and so
 * what it captured. Only debug information tells that from any other drop.
 */
static bool drops_captures(struct judge *judge, uint32_t stack)
{
	const struct run *run = judge->run;
	const struct frame *drop = run_frame(run, stack), *closure;
	uint32_t caller = run_caller(run, stack);
	g_autofree char *name = NULL;

	if (!drop->closure || !run_caller(run, caller) ||
	    sign_of(judge, run_caller(run, caller)) != SIGN_RUST_WORK)
		return false;
	closure = run_frame(run, caller);
	name = g_strconcat(RUST_DROP, closure->function, ">", NULL);
	return closure->closure == drop->closure &&
	       !g_strcmp0(drop->function, name);
}

/* What a signal handler or unknown code calls may be unrelated to its callers. */
static bool is_break(const struct frame *frame)
{
	return frame->role == ROLE_SIGNAL || frame->role == ROLE_UNKNOWN ||
	       !frame->object;
}

/* @calling is whether the innermost frame is at a call, as a fault's is not. */
static bool is_teardown(struct judge *judge, uint32_t stack, bool calling)
{
	const struct run *run = judge->run;
	/* Whether the frames so far could be a Rust thread's closure. */
	bool may_be_work = false;

	if (stack && !g_strcmp0(run_frame(run, stack)->function, "[kernel]"))
		stack = run_caller(run, stack);
	for (; stack; stack = run_caller(run, stack)) {
		const struct frame *frame = run_frame(run, stack);
		enum sign sign = sign_of(judge, stack);

		if (is_break(frame))
			return false;
		if (sign == SIGN_ENDING ||
		    (frame->role == ROLE_THREAD_END && calling) ||
		    (sign == SIGN_RUST_ROUTINE && !may_be_work) ||
		    drops_captures(judge, stack))
			return true;
		may_be_work |= sign == SIGN_RUST_WORK ||
			       frame_owner(frame) > OWNER_RUNTIME;
		calling |= !frame->inlined;
	}
	return false;
}

static void excuse(struct judge *judge, GArray *samples, enum event event)
{
	for_each_item(struct sample, sample, samples)
		if ((sample->phase == PHASE_CHECKED ||
		     sample->phase == PHASE_WARM_UP) &&
		    (event == EVENT_FAULT || sample->action == ACTION_FREE) &&
		    is_teardown(judge, sample->stack, event != EVENT_FAULT))
			sample->phase = PHASE_SHUTDOWN;
}

/* Whether it is what the preload would have seen as the end of a thread's work. */
static bool is_past_work(const struct run *run, const struct sample *sample,
			 enum event event)
{
	bool own_code = !sample->stack;

	for (uint32_t at = sample->stack; at; at = run_caller(run, at)) {
		const struct frame *frame = run_frame(run, at);
		bool in_runtime = frame->object &&
				  library_is_runtime(frame->object);

		if (in_runtime && regex_finds(&exiting, frame->function))
			return true;
		own_code |= !in_runtime;
	}
	return !own_code && event == EVENT_SYSCALL &&
	       regex_finds(&thread_call, sample->call);
}

static void excuse_attached(const struct run *run, struct process *process)
{
	for (enum event event = 0; event < NR_EVENTS; event++)
		for_each_item(struct sample, sample, process->samples[event])
			if (LATE_EVENTS & EVENT_BIT(event) &&
			    sample->phase <= PHASE_WARM_UP &&
			    is_past_work(run, sample, event))
				sample->phase = PHASE_SHUTDOWN;
}

void teardown_excuse(struct run *run)
{
	struct judge judge = { run, g_new0(enum sign, run->frames->len) };

	for_each_process(process, run) {
		excuse(&judge, process->samples[EVENT_ALLOC], EVENT_ALLOC);
		excuse(&judge, process->samples[EVENT_FAULT], EVENT_FAULT);
		if (run->attached)
			excuse_attached(run, process);
	}
	g_free(judge.signs);
}
