// SPDX-License-Identifier: MIT
/* The names by which libmark-profile gets into a program and follows it. */
#include <dlfcn.h>
#include <errno.h>

#include "core/error.h"
#include "profile/profile.h"
#include "unwind/unwind.h"

typedef int main_fn(int argc, char **argv, char **envp);
typedef void hook_fn(void);
typedef int start_fn(main_fn *main, int argc, char **argv, hook_fn *init,
		     hook_fn *fini, hook_fn *loader_fini, void *stack_end);
typedef int close_fn(void *handle);

/* NOLINTBEGIN(bugprone-reserved-identifier) */
hook_fn __gmon_start__;
start_fn __libc_start_main;

static void follow_loader(void)
{
	static bool warned;
	int saved = errno;

	if (mark_objects_tracked() && mark_objects_refresh() && !warned) {
		warned = true;
		mark_warn("some code will have no name in call stacks: %s",
			  mark_last_error());
	}
	errno = saved;
}

/*
 * Every object's start-up code calls this, if it is defined, before the
 * object's constructors. So it comes first at start-up, and it sees each load,
 * libc's own too. A wrapper of dlopen() would see one only afterwards, and
 * would change whose run path is searched.
 */
void __gmon_start__(void)
{
	int saved = errno;

	mark_profile_begin();
	errno = saved;
	follow_loader();
}

/* Every program calls this, so --as-needed keeps a library that defines it. */
int __libc_start_main(main_fn *main, int argc, char **argv, hook_fn *init,
		      hook_fn *fini, hook_fn *loader_fini, void *stack_end)
{
	start_fn *next = (start_fn *)dlsym(RTLD_NEXT, "__libc_start_main");

	return next(main, argc, argv, init, fini, loader_fini, stack_end);
}

/* NOLINTEND(bugprone-reserved-identifier) */

int dlclose(void *handle)
{
	close_fn *next = (close_fn *)dlsym(RTLD_NEXT, "dlclose");
	int result = next(handle);

	follow_loader();
	return result;
}
