// SPDX-License-Identifier: GPL-2.0-only
/*
 * host plugin PATH NAME: 200 sealed cycles through a plug-in.
 * host thread: a std::thread that ends after the seal.
 * host thread-that-frees: the same, but its work ends with a free.
 * host hostile: allocates where a checker might deadlock.
 */
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

static void *volatile kept;

static void seal()
{
	auto call = (int (*)(unsigned int))dlsym(RTLD_DEFAULT, "mark_seal");

	if (!call || call(0))
		std::abort();
}

static int run_plugin(const char *path, const char *name)
{
	void *plugin = dlopen(path, RTLD_NOW);
	auto configure = (void (*)(const char *))dlsym(plugin, "configure");
	auto read_joint = (void (*)())dlsym(plugin, "read_joint");
	auto write_joint = (void (*)())dlsym(plugin, "write_joint");

	configure(name);
	seal();
	for (int cycle = 0; cycle < 200; cycle++) {
		read_joint();
		write_joint();
	}
	return 0;
}

static int end_thread(bool frees)
{
	static std::atomic<int> stage;
	std::thread worker([frees, captured = std::string(100, 'x')] {
		void *block = kept = std::malloc(1);
		thread_local std::string scratch(100, 'x');

		kept = scratch.data();
		for (stage = 1; stage != 2;)
			usleep(1000);
		if (frees)
			std::free(block);
	});

	while (stage != 1)
		usleep(1000);
	seal();
	stage = 2;
	worker.join();
	return 0;
}

struct allocates_when_unwound {
	~allocates_when_unwound()
	{
		kept = std::malloc(1001);
	}
};

static void unwind_once()
{
	try {
		allocates_when_unwound guard;

		throw 1;
	} catch (int) {
	}
}

static int be_hostile()
{
	static const char page[4096] = "";
	int ends[2];

	if (pipe2(ends, O_NONBLOCK))
		return 1;
	while (write(ends[1], page, sizeof(page)) > 0)
		;
	fcntl(ends[1], F_SETFL, 0);
	dup2(ends[1], STDERR_FILENO);
	seal();
	dl_iterate_phdr(
		[](dl_phdr_info *, size_t, void *) {
			kept = std::malloc(1000);
			return 1;
		},
		nullptr);
	unwind_once();
	flockfile(stderr);
	flockfile(stdout);
	kept = std::malloc(1002);
	funlockfile(stdout);
	funlockfile(stderr);
	/* It must have no child. */
	return wait(nullptr) != -1;
}

int main(int argc, char **argv)
{
	if (argc == 4)
		return run_plugin(argv[2], argv[3]);
	if (!std::strcmp(argv[1], "hostile"))
		return be_hostile();
	return end_thread(!std::strcmp(argv[1], "thread-that-frees"));
}
