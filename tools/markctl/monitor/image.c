// SPDX-License-Identifier: MIT
/* A program's record, the module's watch on it, and the objects that it loads. */
#include "monitor/image.h"

#include <errno.h>
#include <fcntl.h>
#include <mark/remote.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "monitor/proc.h"
#include "monitor/recorder.h"
#include "monitor/within.h"
#include "symbols/traits.h"

static size_t record_bytes(const struct image *image)
{
	return run_tree_offset(run_nr_trees(image->monitor->plan));
}

static char *record_path(const struct image *image)
{
	return g_strdup_printf("%s.%u", image->monitor->board->path, image->id);
}

struct image *image_new(struct monitor *monitor, uint32_t pid,
			const struct run_message *hello)
{
	struct image image = { .monitor = monitor,
			       .id = monitor->images->len + 1,
			       .board_address = hello->hello.board,
			       .view_address = hello->hello.view,
			       .local_offset = hello->hello.local_offset };
	g_autofree char *path = record_path(&image);
	struct image *made;

	image.record = board_make_file(monitor->board, strrchr(path, '.'),
				       record_bytes(&image));
	if (!image.record)
		return NULL;
	for (enum run_tree tree = 0; tree < run_nr_trees(monitor->plan); tree++)
		markpool_tree_init(run_tree(image.record, tree),
				   run_tree_capacity(tree));
	image.program = proc_program(pid) ?: g_strdup(hello->text);
	image.program_file = proc_program_id(pid);
	image.objects = g_array_new(false, false, sizeof(struct code_object));
	image.ids = g_hash_table_new(NULL, NULL);
	image.members = g_hash_table_new(NULL, NULL);
	image.doubts = g_ptr_array_new();
	image.live = g_new0(struct member *, MARKPOOL_PROCESS_SLOTS);
	image.calls_seen = g_new0(uint64_t, MARKPOOL_THREAD_SLOTS);
	made = g_memdup2(&image, sizeof(image));
	g_ptr_array_add(monitor->images, made);
	g_ptr_array_add(monitor->open_images, made);
	return made;
}

int image_start_monitor(struct member *member)
{
	struct image *image = member->image;
	const struct run_plan *plan = image->monitor->plan;
	struct markpool_monitor request = {
		.size = sizeof(request),
		.slots = (uintptr_t)&image->record->slots,
		.view = image->view_address,
		.local_offset = image->local_offset,
		.recorder_fd = image->monitor->recorder->fd,
		.source = image->id,
	};
	void *findings;

	/* The module knows only part of what an allow file accepts. */
	if (plan->late == MARK_LATE_ABORT && !plan->any_allowed &&
	    plan->forbidden & 1U << MARKPOOL_EVENT_FAULT)
		request.flags = MARKPOOL_MONITOR_ABORT;
	if (plan->forbidden & 1U << MARKPOOL_EVENT_SYSCALL)
		request.flags |= MARKPOOL_MONITOR_SYSCALLS |
				 MARKPOOL_MONITOR_SCOPE_SYSCALLS;
	if (plan->within &&
	    plan->forbidden_in_scope & 1U << MARKPOOL_EVENT_SYSCALL)
		request.flags |= MARKPOOL_MONITOR_SCOPE_SYSCALLS;
	if (request.recorder_fd >= 0)
		request.flags |= MARKPOOL_MONITOR_RECORD;
	if (image->selection) {
		request.flags |= MARKPOOL_MONITOR_RUNNING;
		request.view = (uintptr_t)image->selection;
	}
	if (ioctl(member->target, MARKPOOL_IOC_MONITOR, &request))
		return errno;
	findings = mmap(NULL, request.out_bytes, PROT_READ, MAP_SHARED,
			member->target, 0);
	if (findings == MAP_FAILED)
		return errno;
	image->findings = findings;
	image->findings_bytes = request.out_bytes;
	image->watched = true;
	return 0;
}

static const char *start_monitor(struct member *member)
{
	int error;

	member->target = mark_remote_open((pid_t)member->pid);
	if (member->target < 0)
		return member->target == -ESRCH ? NULL : mark_last_error();
	error = image_start_monitor(member);
	return error && error != ESRCH ? g_strerror(error) : NULL;
}

void image_watch(struct member *member)
{
	struct monitor *monitor = member->image->monitor;
	const char *cause = monitor->plan->module ? start_monitor(member) :
						    NULL;

	if (cause && monitor->plan->forbidden & 1U << MARKPOOL_EVENT_FAULT)
		monitor_refuse(member, "cannot watch for page faults: %s",
			       cause);
	else if (cause && monitor->plan->forbidden & RUN_TRACED_KINDS)
		monitor_refuse(member,
			       "cannot watch for waits and system calls: %s",
			       cause);
	else if (cause && monitor->plan->timed)
		monitor_refuse(member, "cannot time its cycles: %s", cause);
}

/* The path comes from another process, and may name a FIFO or a device. */
static bool try_file(struct object *object, const char *path)
{
	struct stat status;
	int fd = -1;

	if (!stat(path, &status) && S_ISREG(status.st_mode))
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd >= 0 && symbols_is_file(object, fd)) {
		symbols_adopt(object, fd);
		return true;
	}
	if (fd >= 0)
		close(fd);
	return false;
}

/* Tries @path as process @pid would resolve it, with its root and its descriptors. */
static bool try_as(struct object *object, uint32_t pid, const char *path)
{
	static const char *const own[] = { "/proc/self/", "/proc/thread-self/",
					   "/dev/" };
	g_autofree char *seen = g_strdup_printf(
		"/proc/%u/%s/%s", pid, *path == '/' ? "root" : "cwd", path);

	for (size_t at = 0; at < G_N_ELEMENTS(own); at++) {
		if (g_str_has_prefix(path, own[at]) &&
		    g_str_has_prefix(path + strlen(own[at]), "fd/")) {
			g_free(seen);
			seen = g_strdup_printf("/proc/%u/%s", pid,
					       path + strlen(own[at]));
		}
	}
	return try_file(object, seen) || try_file(object, path);
}

/* A relative path or a descriptor's name is replaced by the mapping's name. */
static char *name_object(const struct member *member,
			 const struct run_message *message)
{
	const char *path = message->text;
	char *mapped = NULL;

	if (*path != '[' && (*path != '/' || strstr(path, "/fd/")))
		mapped = proc_mapped_file(member->pid, message->object.start);
	return mapped ?: g_strdup(path);
}

static struct object *open_object(const struct member *member,
				  const struct run_message *message,
				  const char *name)
{
	struct identity identity = { message->object.code_end,
				     MIN(message->object.build_id_size,
					 sizeof(identity.build_id)),
				     {} };
	g_autofree char *program = g_strdup_printf("/proc/%u/exe", member->pid);
	struct object *object;

	memcpy(identity.build_id, message->object.build_id,
	       identity.build_id_size);
	object = objects_get(member->image->monitor->objects, name, &identity);
	if (*name != '[' && !symbols_has_file(object) &&
	    !try_as(object, member->pid, message->text) &&
	    !try_as(object, member->pid, name))
		try_file(object, program);
	return object;
}

static uint32_t sensor_kinds(const struct allow_range *range)
{
	uint32_t kinds = range->innermost ? MARKPOOL_RANGE_INNERMOST : 0;

	for (enum event event = 0; event < NR_EVENTS; event++)
		if (range->events & EVENT_BIT(event))
			kinds |= options_sensor_kinds(event);
	return kinds;
}

/* If a range finds no room, its events are still allowed later, by name. */
static void add_ranges(struct image *image, struct object *object, uint32_t id)
{
	g_autoptr(GArray)
		ranges = allow_ranges(image->monitor->options->allow, object);

	for_each_item(const struct allow_range, range, ranges)
		if (image->nr_ranges < RUN_RANGES)
			image->record->ranges[image->nr_ranges++] =
				(struct markpool_range){
					MARKPOOL_CODE(id, range->start),
					MIN(range->end - range->start,
					    UINT32_MAX),
					sensor_kinds(range)
				};
}

uint32_t image_list_object(struct image *image, struct object *object,
			   const char *name)
{
	struct code_object listed = code_object(object, name);

	add_ranges(image, object, image->objects->len);
	if (image->selection) {
		memcpy(image->selection->ranges, image->record->ranges,
		       image->nr_ranges * sizeof(*image->record->ranges));
		__atomic_store_n(&image->selection->nr_ranges, image->nr_ranges,
				 __ATOMIC_RELEASE);
	}
	return g_array_append_val(image->objects, listed)->len - 1;
}

static char *doubt_about(const struct traits *traits, const char *name,
			 bool followed)
{
	if (traits->runtime)
		return g_strdup_printf(
			"%s allocates from a heap of its own, which markctl cannot see",
			traits->runtime);
	if (traits->unfollowed || (traits->allocator && !followed))
		return g_strdup_printf(
			"%s can allocate through %s, which markctl cannot follow",
			name, traits->unfollowed ?: traits->allocator);
	return NULL;
}

/*
 * Has the module watch system calls in scopes. That slows every system call on the
 * machine, so it is put off until code with a scope is loaded.
 */
static void watch_scope_calls(struct image *image)
{
	const struct member *first = g_hash_table_lookup(image->members, NULL);
	struct markpool_monitor request = {
		.size = sizeof(request),
		.flags = MARKPOOL_MONITOR_ADD | MARKPOOL_MONITOR_SCOPE_SYSCALLS,
	};

	if (image->watched && !first->ended_ns &&
	    image->monitor->plan->forbidden_in_scope &
		    1U << MARKPOOL_EVENT_SYSCALL)
		image->sees_scope_calls |=
			!ioctl(first->target, MARKPOOL_IOC_MONITOR, &request);
}

static void examine(struct image *image, struct object *object,
		    const char *name, struct run_message *message)
{
	const struct traits *traits =
		object_traits(object, !image->objects->len);
	char *doubt = NULL;

	if (traits->has_scopes)
		watch_scope_calls(image);
	message->object.own_allocators[0] = traits->own_malloc;
	message->object.own_allocators[1] = traits->own_new;
	if (!allow_accepts_object(image->monitor->options->allow, name,
				  EVENT_ALLOC))
		doubt = doubt_about(traits, name, message->object.followed);
	/* markctl would not even see the seal of a static copy of libmark. */
	if (traits->own_libmark)
		monitor_doubt(
			image->monitor,
			"%s has a static copy of libmark: link it with libmark.so",
			name);
	if (doubt)
		g_ptr_array_add(image->doubts, doubt);
}

void image_add_object(struct member *member, struct run_message *message)
{
	struct image *image = member->image;
	g_autofree char *name = name_object(member, message);
	struct object *object = open_object(member, message, name);
	uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(image->ids, object));

	if (!id && image->objects->len < UINT16_MAX) {
		examine(image, object, name, message);
		id = image_list_object(image, object, name) + 1;
		g_hash_table_insert(image->ids, object, GUINT_TO_POINTER(id));
	}
	message->object.id = (uint16_t)(id - 1);
	message->object.nr_ranges = image->nr_ranges;
	message->object.nr_within =
		within_count(image->monitor->within, object);
}

static struct bytes nodes_of(const struct markpool_tree *tree,
			     uint32_t capacity)
{
	uint32_t claimed = __atomic_load_n(&tree->claimed, __ATOMIC_ACQUIRE);

	return (struct bytes){ (const char *)tree->nodes,
			       CLAMP(claimed, 1, capacity) *
				       sizeof(*tree->nodes) };
}

/* A snapshot reads only the @known nodes of a tree, which goes on growing. */
static struct bytes clip(const struct image *image, struct bytes nodes,
			 struct bytes known)
{
	if (image->monitor->is_copy)
		nodes.size = MIN(nodes.size, known.size);
	return nodes;
}

struct bytes image_tree(const struct image *image, enum run_tree tree)
{
	if (tree >= run_nr_trees(image->monitor->plan))
		return (struct bytes){};
	return clip(image,
		    nodes_of(run_tree(image->record, tree),
			     run_tree_capacity(tree)),
		    image->trees[tree]);
}

struct bytes image_module_tree(const struct image *image,
			       enum markpool_monitor_tree which)
{
	const struct markpool_findings *findings = image->findings;
	const struct markpool_tree *tree;

	if (image->traced[which])
		return nodes_of(image->traced[which],
				image->traced[which]->capacity);
	if (!findings)
		return (struct bytes){};
	tree = (const void *)findings + findings->tree_offsets[which];
	return clip(image, nodes_of(tree, tree->capacity),
		    image->module_trees[which]);
}

void image_measure_trees(struct image *image)
{
	for (enum run_tree tree = 0; tree < NR_RUN_TREES; tree++)
		image->trees[tree].size = image_tree(image, tree).size;
	for (int tree = 0; tree < MARKPOOL_NR_TREES; tree++)
		image->module_trees[tree].size =
			image_module_tree(image, tree).size;
}

static bool remap(const struct image *image, int fd, int protection)
{
	return mmap(image->record, record_bytes(image), protection,
		    MAP_SHARED | MAP_FIXED, fd, 0) != MAP_FAILED;
}

/* Linux gives a lease only on a file that nobody has mapped for writing. */
bool image_is_in_use(const struct image *image)
{
	g_autofree char *path = record_path(image);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool in_use;

	if (fd < 0 || !remap(image, fd, PROT_READ)) {
		close(fd);
		return false;
	}
	in_use = fcntl(fd, F_SETLEASE, F_RDLCK) && errno == EAGAIN;
	fcntl(fd, F_SETLEASE, F_UNLCK);
	close(fd);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (!remap(image, fd, PROT_READ | PROT_WRITE))
		quit("cannot map %s: %s", path, g_strerror(errno));
	close(fd);
	return in_use;
}

void image_make_private(struct image *image)
{
	void *copy = mmap(NULL, record_bytes(image), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (copy == MAP_FAILED)
		_exit(1);
	image->record = memcpy(copy, image->record, record_bytes(image));
}

static struct bytes keep(struct bytes nodes)
{
	return (struct bytes){ g_memdup2(nodes.data, nodes.size), nodes.size };
}

void image_retire(struct image *image)
{
	g_autofree char *path = record_path(image);

	for (enum run_tree tree = 0; tree < NR_RUN_TREES; tree++)
		image->trees[tree] = keep(image_tree(image, tree));
	for (int tree = 0; tree < MARKPOOL_NR_TREES; tree++) {
		image->module_trees[tree] =
			keep(image_module_tree(image, tree));
		g_clear_pointer(&image->traced[tree], g_free);
	}
	g_clear_pointer(&image->rows, g_hash_table_unref);
	if (image->monitor->plan->within)
		image->within = g_memdup2(&image->record->within,
					  sizeof(*image->within));
	call_times_add(&image->monitor->call_times, &image->record->slots);
	if (image->findings && image->findings->untracked)
		monitor_doubt(
			image->monitor,
			"%s had more threads at once than the module can follow",
			image->program);
	if (image->findings)
		munmap((void *)image->findings, image->findings_bytes);
	/* A checkpoint gives its copy back as it exits, a few pages at a time. */
	if (!image->monitor->is_copy) {
		unlink(path);
		munmap(image->record, record_bytes(image));
	}
	image->record = NULL;
	image->findings = NULL;
	g_clear_pointer(&image->live, g_free);
	g_clear_pointer(&image->calls_seen, g_free);
	g_clear_pointer(&image->ids, g_hash_table_unref);
	g_ptr_array_remove_fast(image->monitor->open_images, image);
}
