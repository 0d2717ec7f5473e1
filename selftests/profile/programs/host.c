// SPDX-License-Identifier: GPL-2.0-only
/* host DIRECTORY MS: runs two plug-ins in turn, and prints where each lay. */
#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "../spin.h"

static void run(const char *directory, const char *name, uint64_t ms)
{
	void (*work)(uint64_t ms);
	char path[4096];
	void *plugin;
	Dl_info info;

	snprintf(path, sizeof(path), "%s/%s.so", directory, name);
	plugin = dlopen(path, RTLD_NOW);
	if (!plugin)
		errx(1, "%s", dlerror());
	work = (void (*)(uint64_t))dlsym(plugin, name);
	dladdr((void *)work, &info);
	printf("%p\n", info.dli_fbase);
	work(ms);
	dlclose(plugin);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: host DIRECTORY MS");
	run(argv[1], "alpha", strtoul(argv[2], NULL, 10));
	run(argv[1], "beta", strtoul(argv[2], NULL, 10));
	return 0;
}
