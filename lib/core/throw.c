// SPDX-License-Identifier: MIT
/*
 * A raise that has C++ frames to leave is thrown as mark::error. It must stop at
 * a C++ catch or at a try in C, whichever is nearer, and run the deferred calls
 * of C frames on its way, but the unwinder knows of neither tries nor those calls.
 *
 * So we take over the exception as soon as it is thrown, ask the unwinder which
 * frame would catch it, and unwind by force, which shows each frame to step()
 * first. At a try, step() jumps. At the catching frame it throws in the usual way.
 *
 * Two words of the unwinder's header are used as libgcc and LLVM define them. After
 * a search, private_2 is the stack pointer of the catching frame. If private_1 is
 * set, it is the function through which libgcc continues a rethrow.
 */
#include "core/throw.h"

#include "core/code.h"
#include "core/handler.h"
#include "core/personality.h"

/* A record further than this above a frame is taken not to be on the stack. */
#define STACK_REACH (8 << 20)

MARK_DEFINE_EXCEPTION(mark_cxx_exception);

/* Headers refer to this to have the file linked. */
extern const char mark_cxx_linked;
const char mark_cxx_linked;

/*
 * The attached runtimes, oldest first. The oldest is the one in use, as it is the
 * least likely to be unloaded.
 */
static struct mark_cxx_runtime *cxx;

/* The newest error that this thread is unwinding. */
static MARK_TLS struct mark_flight *flying;

static struct mark_cxx_runtime **link_to(const struct mark_cxx_runtime *runtime)
{
	struct mark_cxx_runtime **link = &cxx;

	while (*link != runtime)
		link = &(*link)->next;
	return link;
}

void mark_cxx_attach(struct mark_cxx_runtime *runtime)
{
	if (runtime->users++)
		return;
	runtime->next = NULL;
	__atomic_store_n(link_to(NULL), runtime, __ATOMIC_RELEASE);
	mark_need_extra(MARK_EXTRA_CXX);
}

void mark_cxx_detach(struct mark_cxx_runtime *runtime)
{
	if (!--runtime->users)
		__atomic_store_n(link_to(runtime), runtime->next,
				 __ATOMIC_RELEASE);
}

/* An address in the frame of the innermost try. */
static MARK_ABANDONABLE uintptr_t try_address(void)
{
	const struct mark_handler *handler = mark_state.handler;

	if (!handler)
		return UINTPTR_MAX;
	/* AddressSanitizer may keep the handler itself off the stack. */
	return handler->context.pc ? mark_context_stack(&handler->context) :
				     (uintptr_t)handler;
}

/* A frame that a signal interrupted is not at a call, and cannot be unwound. */
static MARK_ABANDONABLE bool out_of_reach(struct _Unwind_Context *frame)
{
	int interrupted = 0;

	cxx->instruction(frame, &interrupted);
	return interrupted || cxx->stack_pointer(frame) > try_address();
}

/* Looks for a frame with cleanups, from @from up to but not the try's own. */
struct search {
	uintptr_t from;
	bool callee_has_cleanups;
	bool found;
};

static MARK_ABANDONABLE _Unwind_Reason_Code
look_at(struct _Unwind_Context *frame, void *arg)
{
	struct search *search = arg;

	if (cxx->stack_pointer(frame) < search->from)
		return _URC_NO_REASON;
	if (out_of_reach(frame))
		return _URC_NORMAL_STOP;
	search->found = search->callee_has_cleanups;
	search->callee_has_cleanups = cxx->cleanups(frame);
	return search->found ? _URC_NORMAL_STOP : _URC_NO_REASON;
}

static MARK_ABANDONABLE bool cleanups_before_try(uintptr_t from)
{
	struct search search = { .from = from };

	cxx->walk(look_at, &search);
	return search.found;
}

/* These exist in a program that has AddressSanitizer, however libmark was built. */
void *asan_fake_stack(void) __asm__("__asan_get_current_fake_stack")
	__attribute__((weak));
void *asan_is_fake(void *stack, const void *address, void **start,
		   void **end) __asm__("__asan_addr_is_in_fake_stack")
	__attribute__((weak));

/* An address in the frame that @record belongs to. */
static uintptr_t record_address(const struct mark_deferred *record)
{
	if (asan_is_fake && asan_is_fake(asan_fake_stack(), record, NULL, NULL))
		return (uintptr_t)record->frame;
	return (uintptr_t)record;
}

/* Runs the deferred calls of the frames below @sp that had no cleanup for them. */
static void run_deferred_below(uintptr_t sp)
{
	const struct mark_handler *handler = mark_state.handler;
	const struct mark_deferred *end = handler ? handler->outer.deferred :
						    NULL;
	const struct mark_deferred *record = mark_state.deferred;
	const uintptr_t here = (uintptr_t)__builtin_frame_address(0);

	while (record != end && record_address(record) - sp >= STACK_REACH) {
		const bool passed = record_address(record) - here < sp - here;

		record = record->outer;
		while (passed && mark_state.deferred != record)
			mark_run_newest(mark_this_state());
	}
}

/* An error that a cleanup raises takes the place of the one that ran it. */
static void advance(struct mark_flight *flight, uintptr_t sp)
{
	flight->reached = sp;
	while (flight->outer && flight->outer->reached < sp) {
		const struct mark_flight *replaced = flight->outer;

		flight->outer = replaced->outer;
		cxx->discard(replaced->header);
	}
}

static MARK_NORETURN void jump_to_try(struct mark_flight *flight)
{
	const struct mark_occurrence occurrence = flight->occurrence;

	if (!mark_state.handler)
		mark_unhandled(&occurrence);
	advance(flight, try_address() + 1);
	flying = flight->outer;
	cxx->discard(flight->header);
	mark_deliver(&occurrence);
	__builtin_unreachable();
}

static MARK_NORETURN void launch(struct _Unwind_Exception *header);

static _Unwind_Reason_Code rethrown(int version, _Unwind_Action actions,
				    _Unwind_Exception_Class language,
				    struct _Unwind_Exception *header,
				    struct _Unwind_Context *frame, void *unused)
{
	launch(header);
}

MARK_DEFINE_PERSONALITY(mark_follow_rethrow)
{
	if (actions & _UA_CLEANUP_PHASE)
		header->private_1 = (uintptr_t)rethrown;
	return _URC_CONTINUE_UNWIND;
}

static MARK_OWN_FRAME void enter_catch(struct _Unwind_Exception *header)
{
	cxx->raise(header);
	MARK_USE_PERSONALITY(mark_follow_rethrow);
}

static _Unwind_Reason_Code step(int version, _Unwind_Action actions,
				_Unwind_Exception_Class language,
				struct _Unwind_Exception *header,
				struct _Unwind_Context *frame, void *catcher)
{
	struct mark_flight *flight = cxx->flight_of(header + 1);
	const uintptr_t sp = cxx->stack_pointer(frame);

	if (actions & _UA_END_OF_STACK || out_of_reach(frame))
		jump_to_try(flight);
	if (!cxx->cleanups(frame))
		return _URC_NO_REASON;
	if (sp != (uintptr_t)catcher && !cleanups_before_try(sp))
		jump_to_try(flight);
	advance(flight, sp);
	/* If a deferred call raises, that error has yet to pass this frame. */
	flight->reached = sp - 1;
	run_deferred_below(sp);
	flight->reached = sp;
	if (sp == (uintptr_t)catcher) {
		flying = flight->outer;
		enter_catch(header);
		mark_unhandled(&flight->occurrence);
	}
	return _URC_NO_REASON;
}

/* Failing the second phase at its first frame leaves the stack as it is. */
MARK_DEFINE_PERSONALITY(mark_only_search)
{
	return actions == _UA_CLEANUP_PHASE ? _URC_FATAL_PHASE2_ERROR :
					      _URC_CONTINUE_UNWIND;
}

/* The stack pointer of the frame that would catch @header, or 0. */
static MARK_OWN_FRAME uintptr_t find_catcher(struct _Unwind_Exception *header)
{
	header->private_2 = 0;
	cxx->raise(header);
	MARK_USE_PERSONALITY(mark_only_search);
	return header->private_2;
}

static void launch(struct _Unwind_Exception *header)
{
	/* The thrown object follows its header. */
	struct mark_flight *flight = cxx->flight_of(header + 1);
	uintptr_t catcher;

	flight->header = header;
	flight->outer = flying;
	flight->reached = 0;
	flying = flight;
	catcher = find_catcher(header);
	if (catcher || mark_state.handler)
		cxx->force(header, step, (void *)catcher);
	jump_to_try(flight);
}

/*
 * This is set for the throw alone, so that mark_take_over() ignores the passes
 * that launch() and step() start.
 */
static MARK_TLS bool throwing;

MARK_DEFINE_PERSONALITY(mark_take_over)
{
	if (!throwing)
		return _URC_CONTINUE_UNWIND;
	throwing = false;
	launch(header);
}

static MARK_OWN_FRAME void throw_error(const struct mark_occurrence *occurrence)
{
	throwing = true;
	cxx->throw_error(occurrence);
	MARK_USE_PERSONALITY(mark_take_over);
}

MARK_ABANDONABLE void mark_throw(const struct mark_occurrence *occurrence)
{
	if (__atomic_load_n(&cxx, __ATOMIC_ACQUIRE) &&
	    (flying || cleanups_before_try(0)))
		throw_error(occurrence);
}

bool mark_capture(void (*fn)(void *arg), void *arg, struct mark_thrown *thrown,
		  struct mark_occurrence *occurrence)
{
	thrown->runtime = __atomic_load_n(&cxx, __ATOMIC_ACQUIRE);
	if (!thrown->runtime) {
		fn(arg);
		return false;
	}
	*occurrence =
		(struct mark_occurrence){ .exception = &mark_cxx_exception,
					  .file = "C++" };
	return thrown->runtime->capture(fn, arg, &thrown->exception,
					occurrence);
}
