// SPDX-License-Identifier: MIT
/* Keeps one copy of each stack and name that cycles refer to. */
#include "cycles/catalog.h"

#include "source/syscalls.h"

#define MAX_NAMES 16384

struct catalog {
	struct run *run;
	GPtrArray *stacks; /* by number, less one */
	GHashTable *numbers; /* from a stack */
	GHashTable
		*sites; /* to a number, from a source and a site in one word */
	GHashTable *names; /* from a name as it came to the run's text */
	const char *calls[RUN_FIRST_WAIT + NR_RUN_WAITS];
};

static size_t bytes_of(const struct raw_stack *stack)
{
	return sizeof(*stack) + stack->depth * sizeof(*stack->frames);
}

static guint hash_stack(const void *key)
{
	const struct raw_stack *stack = key;

	return markpool_stack_hash(stack->frames, stack->depth) + stack->source;
}

static gboolean is_same_stack(const void *a, const void *b)
{
	return bytes_of(a) == bytes_of(b) && !memcmp(a, b, bytes_of(a));
}

struct catalog *catalog_new(struct run *run)
{
	struct catalog *catalog = g_new0(struct catalog, 1);

	catalog->run = run;
	catalog->stacks = g_ptr_array_new_with_free_func(g_free);
	catalog->numbers = g_hash_table_new(hash_stack, is_same_stack);
	catalog->sites = g_hash_table_new(NULL, NULL);
	catalog->names =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return catalog;
}

void catalog_free(struct catalog *catalog)
{
	g_hash_table_unref(catalog->names);
	g_hash_table_unref(catalog->sites);
	g_hash_table_unref(catalog->numbers);
	g_ptr_array_unref(catalog->stacks);
	g_free(catalog);
}

uint32_t catalog_stack(struct catalog *catalog, const struct history *history,
		       uint64_t position, enum catalog_room room)
{
	struct raw_stack *stack = g_alloca(
		sizeof(*stack) + MARKPOOL_RING_DEPTH * sizeof(*stack->frames));
	uint32_t number;

	stack->depth =
		history_stack(history, position, &stack->source, stack->frames);
	if (!stack->depth)
		return 0;
	number = GPOINTER_TO_UINT(g_hash_table_lookup(catalog->numbers, stack));
	if (number || catalog->stacks->len >= room)
		return number;
	stack = g_memdup2(stack, bytes_of(stack));
	g_ptr_array_add(catalog->stacks, stack);
	g_hash_table_insert(catalog->numbers, stack,
			    GUINT_TO_POINTER(catalog->stacks->len));
	return catalog->stacks->len;
}

uint32_t catalog_site(struct catalog *catalog, const struct history *history,
		      uint64_t position)
{
	const struct markpool_activity *activity =
		&history_at(history, position)->activity;
	void *key = GSIZE_TO_POINTER((uint64_t)activity->source << 32 |
				     activity->site);
	uint32_t number =
		GPOINTER_TO_UINT(g_hash_table_lookup(catalog->sites, key));

	if (number)
		return number;
	number = catalog_stack(catalog, history, position, ROOM_FOR_ALL);
	if (number && g_hash_table_size(catalog->sites) < ROOM_FOR_ALL)
		g_hash_table_insert(catalog->sites, key,
				    GUINT_TO_POINTER(number));
	return number;
}

const struct raw_stack *catalog_get(const struct catalog *catalog,
				    uint32_t number)
{
	return number ? catalog->stacks->pdata[number - 1] : NULL;
}

const char *catalog_name(struct catalog *catalog, const char *name, size_t size)
{
	char whole[sizeof(struct markpool_entry)] = "";
	const char *text;

	memcpy(whole, name, MIN(size, sizeof(whole) - 1));
	text = g_hash_table_lookup(catalog->names, whole);
	if (text || !*whole || g_hash_table_size(catalog->names) == MAX_NAMES)
		return text;
	text = run_text(catalog->run, whole);
	g_hash_table_insert(catalog->names, g_strdup(whole), (char *)text);
	return text;
}

const char *catalog_call(struct catalog *catalog, uint16_t number)
{
	if (number >= G_N_ELEMENTS(catalog->calls))
		return NULL;
	if (!catalog->calls[number])
		catalog->calls[number] =
			number < RUN_FIRST_WAIT ?
				syscall_name(catalog->run, number) :
				run_text(catalog->run,
					 run_wait_names[number -
							RUN_FIRST_WAIT]);
	return catalog->calls[number];
}

struct task catalog_task(struct catalog *catalog,
			 const struct markpool_task *task)
{
	const char *policy = policy_name(task->policy);

	if (task->flags & MARKPOOL_TASK_IDLE)
		return (struct task){ .idle = true };
	if (!task->tid && !task->flags && !*task->name)
		return (struct task){};
	return (struct task){
		.tid = task->tid,
		.priority = task->priority,
		.name = catalog_name(catalog, task->name, sizeof(task->name)),
		.policy =
			policy ? catalog_name(catalog, policy, strlen(policy)) :
				 NULL,
		.own = task->flags & MARKPOOL_TASK_MEMBER,
		.kernel = task->flags & MARKPOOL_TASK_KERNEL,
		.hidden = task->flags & MARKPOOL_TASK_HIDDEN,
	};
}
