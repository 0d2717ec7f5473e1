// SPDX-License-Identifier: MIT
/*
 * Keeps a plug-in that has linked libmark.a from being unloaded, as -z nodelete
 * keeps libmark.so. Its signal handler and its threads' destructors outlast a
 * dlclose().
 */
#include <dlfcn.h>
#include <link.h>
#include <mark/tls.h>
#include <sys/auxv.h>

/* These are weak, so that a fully static program does not link them. */
#pragma weak dladdr
#pragma weak dlsym

/* The linker defines this. */
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start")
	__attribute__((visibility("hidden")));

__attribute__((visibility("hidden"))) void mark_stay_loaded(void);

#if MARK_DYNAMIC_TLS
__attribute__((constructor, cold)) void mark_stay_loaded(void)
{
	void *(*reopen)(const char *path, int flags);
	Dl_info own;

	if ((uintptr_t)&own_header + own_header.e_phoff == getauxval(AT_PHDR) ||
	    !dladdr || !dlsym || !dladdr(&own_header, &own))
		return;
	/* The linker warns of any static program that names dlopen(). */
	reopen = dlsym(RTLD_DEFAULT, "dlopen");
	if (reopen)
		reopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}
#endif
