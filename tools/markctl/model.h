/* SPDX-License-Identifier: MIT */
/*
 * A run: what some processes did, with every address already named. Readers
 * and `markctl run` fill one in, and every output is a function of one.
 *
 * Each string in a run comes from run_text(). So the run owns it, equal texts
 * are one pointer, and it is safe to print. NULL and 0 mean "not known".
 */
#ifndef MARKCTL_MODEL_H
#define MARKCTL_MODEL_H

#include <glib.h>
#include <stdbool.h>

#include "loop.h"
#include "tree.h"

/*
 * The kinds of event, each with its name in options and in JSON, what people
 * call one, and whether --forbid can make it fail a run. Saved runs hold the
 * values of this enum and the next three: only add at the end.
 */
#define EVENT_KINDS(X)                        \
	X(CPU, "cpu", "sample", false)        \
	X(ALLOC, "alloc", "heap call", true)  \
	X(FAULT, "fault", "page fault", true) \
	X(BLOCK, "block", "wait", true)       \
	X(HELD, "held", "live block", false)  \
	X(LOCK, "lock", "lock", true)         \
	X(SYSCALL, "syscall", "system call", true)

#define EVENT_ENUM(id, name, noun, can_fail) EVENT_##id,
enum event {
	EVENT_KINDS(EVENT_ENUM) NR_EVENTS
};

#define EVENT_BIT(event) (1U << (event))
#define EVENT_CAN_FAIL(id, name, noun, can_fail) | (can_fail) << EVENT_##id
#define LATE_EVENTS (0U EVENT_KINDS(EVENT_CAN_FAIL))

/* These fail a run only in real-time code. */
#define REALTIME_EVENTS                                   \
	(EVENT_BIT(EVENT_BLOCK) | EVENT_BIT(EVENT_LOCK) | \
	 EVENT_BIT(EVENT_SYSCALL))

/* Only events that are PHASE_CHECKED can fail a run: see sample_fails(). */
enum phase {
	PHASE_CHECKED,
	PHASE_WARM_UP,
	PHASE_SHUTDOWN,
	PHASE_OTHER_THREAD, /* on a thread that was not selected */
	PHASE_ALLOWED, /* hidden by --allow */
	PHASE_FIRST_CALL, /* a fault that a scope's first call may take */
	PHASE_CYCLE, /* a wait that makes up its loop's cycle, or its system call */
	PHASE_INHERITING, /* a wait for a lock that inherits priority */
	NR_PHASES
};

/* As enum markpool_context. */
enum context {
	CONTEXT_ORDINARY,
	CONTEXT_REALTIME,
	CONTEXT_SCOPE,
	NR_CONTEXTS
};

enum action {
	ACTION_DEFAULT, /* what the event's name says */
	ACTION_FREE,
	ACTION_REFUSED, /* an allocation that the policy refused */
	NR_ACTIONS
};

/* For options and JSON. Each ends in NULL, as mark_parse_word() wants. */
extern const char *const event_names[NR_EVENTS + 1];
extern const char *const phase_names[NR_PHASES + 1];
extern const char *const context_names[NR_CONTEXTS];

/* NULL for ACTION_DEFAULT. */
extern const char *const action_names[NR_ACTIONS];

/* For people: what one such event is called. */
extern const char *const event_nouns[NR_EVENTS];

/* What a frame does for its thread. Saved runs do not hold it. */
enum role {
	ROLE_NONE,
	ROLE_UNKNOWN, /* its code could not be read */
	ROLE_SIGNAL, /* the frames inside it are a signal handler's */
	ROLE_THREAD_END, /* the call that deletes a std::thread's state */
};

/* A place in the code. A call that was inlined is a frame of its own. */
struct frame {
	const char *function; /* NULL outside every symbol's extent */
	const char *file;
	const char *object; /* the path of the program or library */
	uint64_t offset; /* the address, as the object's file counts them */
	uint64_t entry; /* where a nameless function starts, else @offset */
	uint32_t line;
	enum role role;
	uint16_t closure; /* as in struct place; saved runs do not hold it */
	uint8_t claim; /* symbols/owner.c works it out when first needed */
	bool inlined;
};

/* The mapping of a fault that was counted, but raised no event. */
#define MAPPING_POPULATED "pages populated by a system call"

/* The same event, @count times over. */
struct sample {
	uint32_t stack; /* a node of run.stacks; TREE_ROOT if none is known */
	uint32_t tid;
	uint32_t role; /* an index in process.roles plus one, or 0 */
	uint64_t count;
	uint64_t bytes; /* of all @count together */
	uint64_t first_ns; /* since the process started */
	const char *mapping; /* what a fault touched */
	const char *call; /* the system call, or the function of libc's */
	uint64_t total_ns; /* of all @count waits; 0 if they were not timed */
	uint64_t longest_ns;
	/* More about waits, which is known only while a run is being read. */
	uint64_t last_ns; /* when the last began, as @first_ns counts */
	uint64_t turns; /* how many did not follow a wait at the same place */
	bool inherits; /* they were for a lock that inherits priority */
	bool uninterruptible;
	/* For a lock, where a thread of lower priority took it, and its role. */
	uint32_t other_stack;
	uint32_t other_role;
	enum phase phase;
	enum action action;
	enum context context;
	bool wrapped; /* the preload saw the call; known only while being read */
};

struct thread {
	uint32_t tid; /* 0 for threads that are counted together */
	const char *name;
	const char *policy; /* "SCHED_FIFO" */
	uint32_t priority;
	bool checked;
	bool cut_short; /* it never left warm-up; only while being read */
	bool finished; /* it ended before shutdown; only while being read */
	uint64_t checks; /* how many times a check of such a thread began */
	uint64_t checked_ns; /* for how long; for several threads, the mean */
	uint64_t calls; /* of scopes, that were checked */
};

/* A pool of the module's. */
struct pool {
	const char *name;
	const char *seals;
	uint64_t size;
	uint64_t pinned_bytes;
};

struct process {
	uint32_t pid;
	const char *name;
	const char *program; /* the executable's path, as in frame.object */
	uint64_t start_ns; /* on CLOCK_MONOTONIC, while the run is being read */
	bool module; /* whether it used the module */

	bool sealed; /* whether checking ever started */
	bool own_seal; /* whether it called mark_seal() */
	uint64_t sealed_ns; /* when, since the process started */
	uint64_t pinned_bytes;
	uint64_t stack_bytes; /* of all threads' stacks at the seal... */
	uint64_t stack_pinned_bytes; /* ...and how much of that is pinned */
	uint64_t unwatched_faults; /* only counted: they do not fail the run */

	bool bounded; /* whether the heap was given a size */
	uint64_t heap_bytes;
	uint64_t peak_bytes;
	uint64_t suggested_bytes; /* a --heap with which the run works */

	/* Requests that found the heap full, and the state at the first. */
	uint64_t full_count;
	uint64_t full_request_bytes;
	uint64_t full_free_bytes;
	uint64_t full_largest_bytes;
	uint32_t full_stack;

	/* These are known only while a run is being read. */
	uint64_t shutdown_ns; /* when that began, as @sealed_ns counts; or 0 */
	uint64_t running_ns; /* until when it certainly ran, likewise */
	uint32_t fork_stack; /* its first after the seal */
	bool cut_short; /* a thread never left a warm-up that had findings */
	bool events_lost; /* some that did not fail the run found no room */

	uint32_t hz; /* the rate asked for; 0 if it was not profiled */
	uint64_t cpu_ns; /* the CPU time that the samples stand for */

	GArray *threads; /* of struct thread, in the order of their ids */
	/* The same, once for each name and policy that a thread has had. */
	GArray *roles;
	GArray *pools; /* of struct pool */
	GArray *samples[NR_EVENTS]; /* of struct sample */
	/* Events with no room in the record. Late ones still fail the run. */
	uint64_t dropped[NR_EVENTS];
};

enum note_kind {
	NOTE_REFUSAL, /* what was asked for was not done: never a pass */
	NOTE_UNCHECKED, /* a guarantee that does not hold */
	NOTE_REMARK,
	NOTE_DOUBT, /* see verdict_settle(), which makes it one of the first two */
	NR_NOTE_KINDS
};

struct run {
	const char *command; /* as a shell would quote it */
	const char *seal; /* the WHEN of --seal, if it was given */
	const char *late; /* the policy */
	const char *thread; /* the GLOB of --thread */
	const char *match; /* the PROGRAM of --match */
	const char *within; /* the files of --within, with commas between */
	const char *forbid; /* the kinds that fail it; NULL for alloc,fault */
	const char *forbid_in_scope; /* the same inside a scope */
	const char *deadline; /* each --deadline, with commas between */
	bool pin; /* whether markctl protected it, as well as watching */
	bool relaxed; /* whether @late took the place of a seal's own policy */
	bool attached; /* whether the process was running before markctl came */
	bool stopped; /* whether --for ended it */
	uint64_t skipped; /* processes that it did not match */
	bool profile_only; /* allocations were not seen, so there is no verdict */
	bool ended; /* whether the next three are known */
	uint32_t exit_code;
	uint32_t signal; /* what killed the command, or 0 */
	uint64_t duration_ns;
	/* Of the calls of scopes. Both are 0 if none was timed. */
	uint64_t median_call_ns;
	uint64_t longest_call_ns;

	GPtrArray *processes; /* of struct process */
	GPtrArray *loops; /* of struct loop, the most urgent first */
	GPtrArray *notes[NR_NOTE_KINDS]; /* of strings */
	GArray *frames; /* of struct frame */
	struct tree stacks; /* labels index @frames; paths may repeat */
	GHashTable *texts;
};

/* Points @item at each element of the GArray @array in turn. */
#define for_each_item(type, item, array)         \
	for (type *item = (type *)(array)->data; \
	     item && item < (type *)(array)->data + (array)->len; item++)

#define for_each_pointer(type, item, array)                        \
	for (type **item##_at = (type **)(array)->pdata, *item;    \
	     item##_at - (type **)(array)->pdata < (array)->len && \
	     (item = *item##_at);                                  \
	     item##_at++)

#define for_each_process(item, run) \
	for_each_pointer(struct process, item, (run)->processes)

#define for_each_loop(item, run) \
	for_each_pointer(struct loop, item, (run)->loops)

#define for_each_note(item, run, kind) \
	for_each_pointer(const char, item, (run)->notes[kind])

/* NULL if the run has none. */
static inline struct process *run_first_process(const struct run *run)
{
	return run->processes->len ? run->processes->pdata[0] : NULL;
}

/* For sorting: negative, zero or positive, as @a is below, at or above @b. */
static inline int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* "SCHED_FIFO", or NULL if @policy is none that we know. */
const char *policy_name(unsigned int policy);

struct run *run_new(void);
void run_free(struct run *run);

/* The run's copy of @text, with control codes and bad UTF-8 spelt as \xNN. */
const char *run_text(struct run *run, const char *text);

/* Adds a sentence, without capital or full stop, unless it is there already. */
G_GNUC_PRINTF(3, 4)
void run_note(struct run *run, enum note_kind kind, const char *format, ...);

/* Adds a sentence to @list, unless it is there already. @run keeps its text. */
G_GNUC_PRINTF(3, 0)
void run_add_sentence(struct run *run, GPtrArray *list, const char *format,
		      va_list arguments);

struct process *run_add_process(struct run *run, uint32_t pid);

/* Each exec makes another process with the same id. Returns the last, or NULL. */
const struct process *run_find_process(const struct run *run, uint32_t pid);

/* Returns the label by which run.stacks refers to the copy of @frame. */
uint32_t run_add_frame(struct run *run, const struct frame *frame);

/* Adds the thread if it is new. The result lasts until the next is added. */
struct thread *process_thread(struct process *process, uint32_t tid);

/* Gives @thread the name, policy and priority of @role, and changes nothing else. */
static inline void thread_describe(struct thread *thread,
				   const struct thread *role)
{
	thread->name = role->name;
	thread->policy = role->policy;
	thread->priority = role->priority;
}

/* NULL if @process has no such thread. */
const struct thread *process_find_thread(const struct process *process,
					 uint32_t tid);

/* Adds a copy of @thread to the roles if it is new. Returns its number. */
uint32_t process_role(struct process *process, const struct thread *thread);

/* The thread of @sample, with the name and policy that it had then; or NULL. */
const struct thread *sample_thread(const struct process *process,
				   const struct sample *sample);

void process_add_sample(struct process *process, enum event event,
			const struct sample *sample);

/* How many times @event was recorded, in any phase. */
uint64_t process_count(const struct process *process, enum event event);

/* The samples that were taken in each second of CPU time, dropped ones too. */
double process_rate(const struct process *process);

/* Whether any process has a sample of @event; for EVENT_CPU, was profiled. */
bool run_has_event(const struct run *run, enum event event);

/* The EVENT_BIT()s of the kinds that fail @run outside its scopes. */
unsigned int run_forbidden(const struct run *run);

/* The same for each context. It is slow to work out, so callers keep a copy. */
struct forbidden {
	unsigned int events[NR_CONTEXTS];
};

struct forbidden run_forbidden_by_context(const struct run *run);

/* The kinds that fail @run in any context that it had. */
unsigned int run_forbidden_anywhere(const struct run *run);

/* This is the one rule for whether a sample is a finding. */
static inline bool sample_fails(const struct sample *sample, enum event event,
				const struct forbidden *forbidden)
{
	return sample->phase == PHASE_CHECKED &&
	       forbidden->events[sample->context] & EVENT_BIT(event);
}

/* How many calls of scopes were checked. */
uint64_t process_calls(const struct process *process);
uint64_t run_calls(const struct run *run);

static inline bool process_has_loop(const struct run *run,
				    const struct process *process,
				    const struct loop *loop)
{
	return loop->pid == process->pid &&
	       run_find_process(run, loop->pid) == process;
}

/* How many cycles missed their deadline. */
uint64_t run_overruns(const struct run *run);

uint64_t run_dropped(const struct run *run, enum event event);

/* The dropped events that fail @run: all of a kind that is forbidden anywhere. */
static inline uint64_t run_dropped_findings(const struct run *run,
					    enum event event)
{
	return run_forbidden_anywhere(run) & EVENT_BIT(event) ?
		       run_dropped(run, event) :
		       0;
}

/* Reports rank live blocks by their bytes, and other events by their count. */
static inline uint64_t sample_weight(const struct sample *sample,
				     enum event event)
{
	return event == EVENT_HELD ? sample->bytes : sample->count;
}

/* The innermost frame of @stack, which is not TREE_ROOT. */
static inline const struct frame *run_frame(const struct run *run,
					    uint32_t stack)
{
	return &g_array_index(run->frames, struct frame,
			      run->stacks.nodes[stack].label);
}

/* @stack without its innermost frame. */
static inline uint32_t run_caller(const struct run *run, uint32_t stack)
{
	return run->stacks.nodes[stack].parent;
}

#endif /* MARKCTL_MODEL_H */
