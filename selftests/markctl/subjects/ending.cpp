// SPDX-License-Identifier: GPL-2.0-only
/* Threads that end in several ways. The argument says which. */
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <pthread.h>
#include <thread>
#include <unistd.h>
#include <vector>

static void *volatile block;
static std::atomic<bool> handled;

static void idle()
{
}

static void frees_last()
{
	free(block);
}

static void on_signal(int)
{
	handled = true;
	free(block);
}

/* glibc keeps only 40 MiB of stacks, and frees the rest as they are joined. */
static void join_large_stack()
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 48 << 20);
	pthread_create(
		&thread, &attributes, [](void *none) { return none; }, nullptr);
	pthread_join(thread, nullptr);
}

static void interrupt_join()
{
	pthread_t joiner = pthread_self();

	signal(SIGUSR1, on_signal);
	std::thread([joiner] {
		usleep(20000);
		pthread_kill(joiner, SIGUSR1);
		while (!handled)
			usleep(1000);
	}).join();
}

int main(int, char **argv)
{
	block = malloc(1);
	if (!strcmp(argv[1], "idle"))
		std::thread(idle).join();
	if (!strcmp(argv[1], "captures"))
		std::thread([kept = std::vector<int>(9)] {
			block = (void *)kept.data();
		}).join();
	if (!strcmp(argv[1], "last"))
		std::thread(frees_last).join();
	if (!strcmp(argv[1], "inlined"))
		std::thread([] { free(block); }).join();
	if (!strcmp(argv[1], "large"))
		join_large_stack();
	if (!strcmp(argv[1], "signal"))
		interrupt_join();
}
