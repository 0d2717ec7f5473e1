// SPDX-License-Identifier: MIT
/* A workload of C++ containers and strings, through new and delete. */
#include <list>
#include <map>
#include <string>
#include <vector>

#include "bench.h"
#include "worker.h"

double time_containers(void)
{
	const unsigned int rounds = 50000;
	uint64_t start = bench_now_ns();
	{
		std::map<unsigned int, std::vector<std::string>> topics;
		std::list<std::string> queue;

		for (unsigned int i = 0; i < rounds; i++) {
			unsigned int random = i * 2654435761U >> 8;
			std::string text(16 + random % 100, 'a');

			queue.push_back(text + "/joint_states");
			topics[random % 509].push_back(queue.front());
			if (queue.size() > 1000)
				queue.pop_front();
			if (i % 16 == 0)
				topics.erase(random / 7 % 509);
		}
	}
	return double(bench_now_ns() - start) / rounds;
}
