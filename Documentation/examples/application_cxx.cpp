// SPDX-License-Identifier: MIT
/* A whole controller in C++: a periodic loop, a logger, and a live target. */
#include <atomic>
#include <iostream>
#include <thread>

#include <mark.hpp>

using namespace std::chrono_literals;

class controller
{
public:
	/* The tasks are the last members, so they are joined right after this. */
	~controller() noexcept(false)
	{
		mark_shutdown_begin();
		stopping_ = true;
	}

	void go_to(int rpm)
	{
		settings_.write({ rpm });
		while (logged_rpm_ != rpm)
			std::this_thread::sleep_for(10ms);
	}

private:
	struct settings {
		int target_rpm;
	};

	struct record {
		int rpm;
		uint64_t missed; /* cycles, since the start */
	};

	/* The real-time part: no allocation, lock or system call but its sleep. */
	void control()
	{
		mark::period period(1ms);
		record state = {};
		settings now;
		bool to_report = false;

		while (!stopping_) {
			state.missed += period.wait();
			settings_.read(now);
			to_report |= state.rpm != now.target_rpm;
			state.rpm += (state.rpm < now.target_rpm) -
				     (state.rpm > now.target_rpm);
			/* If the queue is full, the next cycle tries again. */
			if (to_report && state.rpm == now.target_rpm)
				to_report = !records_.try_push(state);
		}
	}

	/* It polls, so the loop never has to wake it. It may allocate and block. */
	void log()
	{
		while (!stopping_) {
			std::this_thread::sleep_for(20ms);
			for (record next; records_.try_pop(next);) {
				std::cout << "reached " << next.rpm << " rpm\n";
				if (next.missed)
					std::cerr << next.missed
						  << " cycles missed so far\n";
				logged_rpm_ = next.rpm;
			}
		}
	}

	mark::task start(const char *name, int priority,
			 void (controller::*body)())
	{
		mark_task_attr attr = {};

		attr.name = name;
		attr.priority = priority;
		attr.stack_size = 256 << 10;
		attr.after_seal = true;
		try {
			return mark::task(attr,
					  [this, body] { (this->*body)(); });
		} catch (const std::system_error &e) {
			/* On a desk or in CI, run without the priority. */
			if (!priority ||
			    e.code() != std::errc::operation_not_permitted)
				throw;
			std::cerr << e.what() << '\n';
			return start(name, 0, body);
		}
	}

	mark::latest<settings> settings_; /* from go_to() to the loop */
	mark::queue<record> records_{ 64 }; /* from the loop to the logger */
	std::atomic<int> logged_rpm_ = 0;
	std::atomic<bool> stopping_ = false;
	mark::task loop_ = start("control", 80, &controller::control);
	mark::task logger_ = start("logger", 0, &controller::log);
};

int main()
{
	try {
		controller motor;

		if (mark_seal(MARK_SEAL_REALTIME))
			mark::throw_last_error();
		/* This stands in for an operator. */
		for (int rpm : { 100, 250, 50 })
			motor.go_to(rpm);
	} catch (const std::exception &e) {
		std::cerr << e.what() << '\n';
		return 1;
	}
	return 0;
}
