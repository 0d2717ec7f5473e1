// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: sharing LOCK STEP...
 *
 * The threads "high" (priority 80), "peer" (80), "middle" (40) and "low" (none)
 * take turns at one lock, so nothing depends on timing or on privilege. A step is
 * "main", or "renew" for a new lock in the same place, or THREAD[:HOW]. HOW is try,
 * read, post, end, or crowd to take thousands of other locks. A thread whose name is
 * a number has that priority.
 */
#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <pthread.h>
#include <semaphore.h>
#include <shared_mutex>
#include <string>
#include <thread>
#include <threads.h>
#include <unistd.h>

static std::string kind;
static std::mutex mutex, crowd[10000];
static std::timed_mutex timed;
static std::shared_mutex shared;
static pthread_mutex_t posix;
static pthread_spinlock_t spin;
static mtx_t c11;
static sem_t semaphore;

static void renew()
{
	pthread_mutexattr_t attr;

	new (&mutex) std::mutex;
	new (&shared) std::shared_mutex;
	pthread_mutexattr_init(&attr);
	if (kind == "inheriting")
		pthread_mutexattr_setprotocol(&attr, PTHREAD_PRIO_INHERIT);
	if (kind == "robust")
		pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
	if (kind == "interprocess")
		pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(&posix, &attr);
	pthread_spin_init(&spin, PTHREAD_PROCESS_PRIVATE);
	mtx_init(&c11, mtx_plain);
	sem_init(&semaphore, kind == "named", 1);
}

static inline __attribute__((always_inline)) void wait_on_condition()
{
	std::unique_lock<std::mutex> held(mutex, std::try_to_lock);
	std::condition_variable never;

	never.wait_for(held, std::chrono::microseconds(1));
}

static inline __attribute__((always_inline)) void take(const std::string &how)
{
	if (how == "try") {
		std::unique_lock<std::mutex> held(mutex, std::try_to_lock);
	} else if (how == "read") {
		std::shared_lock<std::shared_mutex> held(shared);
	} else if (how == "post") {
		sem_post(&semaphore);
	} else if (how == "crowd") {
		for (std::mutex &each : crowd)
			std::lock_guard<std::mutex> held(each);
	} else if (kind == "mutex") {
		std::lock_guard<std::mutex> held(mutex);
	} else if (kind == "timed") {
		std::unique_lock<std::timed_mutex> held(
			timed, std::chrono::seconds(1));
	} else if (kind == "shared") {
		std::lock_guard<std::shared_mutex> held(shared);
	} else if (kind == "condition") {
		wait_on_condition();
	} else if (kind == "spin") {
		pthread_spin_lock(&spin);
		pthread_spin_unlock(&spin);
	} else if (kind == "c11") {
		mtx_lock(&c11);
		mtx_unlock(&c11);
	} else if (kind == "semaphore" || kind == "named") {
		sem_wait(&semaphore);
		sem_post(&semaphore);
	} else if (kind == "nested") {
		sem_t inner;

		sem_init(&inner, 0, 1);
		sem_wait(&semaphore);
		sem_wait(&inner);
		sem_post(&inner);
		sem_post(&semaphore);
	} else if (kind == "signal") {
		sem_wait(&semaphore);
	} else {
		pthread_mutex_lock(&posix);
		pthread_mutex_unlock(&posix);
	}
}

struct worker {
	std::thread thread;
	std::string how;
	std::atomic<bool> busy{ true };
};

extern "C" __attribute__((noipa)) void control(const std::string &how)
{
	take(how);
}

extern "C" __attribute__((noipa)) void chores(const std::string &how)
{
	take(how);
}

static void work(worker *self, std::string name)
{
	sched_param param = { name == "middle" ? 40 : 80 };

	if (isdigit(name[0]))
		param.sched_priority = stoi(name);
	pthread_setname_np(pthread_self(), name.c_str());
	if (name != "low")
		pthread_setschedparam(pthread_self(), SCHED_FIFO, &param);
	for (;;) {
		self->busy = false;
		while (!self->busy)
			usleep(100);
		if (self->how == "end")
			return;
		(name == "high" ? control : chores)(self->how);
	}
}

static void wait_for(const worker &it)
{
	while (it.busy)
		usleep(100);
}

int main(int argc, char **argv)
{
	auto &workers = *new std::map<std::string, worker>;

	kind = argv[1];
	renew();
	for (int at = 2; at < argc; at++) {
		std::string step = argv[at];
		std::string name = step.substr(0, step.find(':'));

		if (step == "renew" || step == "main") {
			step == "main" ? chores("") : renew();
			continue;
		}
		worker &it = workers[name];
		if (!it.thread.joinable())
			it.thread = std::thread(work, &it, name);
		wait_for(it);
		it.how = step.substr(std::min(name.size() + 1, step.size()));
		it.busy = true;
		it.how == "end" ? it.thread.join() : wait_for(it);
	}
}
