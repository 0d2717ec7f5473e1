/* SPDX-License-Identifier: MIT */
/* libmark for C++17: all of <mark.h>, and classes that own its objects. */
#ifndef MARK_HPP
#define MARK_HPP

#include <cerrno>
#include <chrono>
#include <exception>
#include <memory>
#include <mutex>
#include <new>
#include <system_error>
#include <type_traits>
#include <utility>

#include <mark.h>

namespace mark
{
/* Throws for a call that has just failed, from errno and mark_last_error(). */
[[noreturn]] inline void throw_last_error()
{
	const int code = errno;

	throw std::system_error(code, std::generic_category(),
				mark_last_error());
}

/*
 * A task that runs a copy of any callable. Throws std::system_error if it cannot
 * start. join() throws what ended the task, and so does the destructor of one
 * that was not joined, unless another exception is on its way. The destructor
 * cancels one that still waits for the seal.
 */
class task
{
public:
	template <class Body>
	task(const mark_task_attr &attr, Body body)
		: body_(new Body(std::move(body)), destroy<Body>),
		  task_(mark_task_create(&attr, call<Body>, body_.get()))
	{
		if (!task_)
			throw_last_error();
	}

	template <class Body>
	explicit task(Body body) : task(mark_task_attr(), std::move(body))
	{
	}

	task(task &&other) noexcept
		: body_(std::move(other.body_)),
		  task_(std::exchange(other.task_, nullptr))
	{
	}

	~task() noexcept(false)
	{
		if (!task_)
			return;
		if (mark_task_cancel(task_) || std::uncaught_exceptions())
			mark_task_join_guarded(task_, nullptr);
		else
			join();
	}

	void join()
	{
		mark_task_join(std::exchange(task_, nullptr));
	}

	bool done() const noexcept
	{
		return !task_ || mark_task_done(task_);
	}

	/* For mark_task_stats(). Null once the task has been joined. */
	mark_task *get() const noexcept
	{
		return task_;
	}

private:
	template <class Body> static void call(void *body)
	{
		(*static_cast<Body *>(body))();
	}

	template <class Body> static void destroy(void *body)
	{
		delete static_cast<Body *>(body);
	}

	std::unique_ptr<void, void (*)(void *)> body_;
	mark_task *task_;
};

/* Throws std::system_error for a ceiling that mark_protected_init() refuses. */
struct protected_object : mark_protected {
	explicit protected_object(int ceiling_priority = 0)
	{
		if (mark_protected_init(this, ceiling_priority))
			throw_last_error();
	}

	protected_object(const protected_object &) = delete;
	protected_object &operator=(const protected_object &) = delete;
};

/* MARK_PROTECTED() as a class. It must be a local variable. */
class protected_scope
{
public:
	explicit protected_scope(mark_protected &object,
				 const char *file = __builtin_FILE(),
				 int line = __builtin_LINE())
	{
		mark_action_begin(&action_, &object, file, line);
	}

	/* MARK_TRY_PROTECTED(). The scope is false if another thread is inside. */
	protected_scope(mark_protected &object, std::try_to_lock_t,
			const char *file = __builtin_FILE(),
			int line = __builtin_LINE())
		: entered_(mark_action_try(&action_, &object, file, line))
	{
	}

	protected_scope(const protected_scope &) = delete;
	protected_scope &operator=(const protected_scope &) = delete;
	static void *operator new(std::size_t) = delete;

	~protected_scope()
	{
		mark_defer_pop(&action_.deferred);
	}

	explicit operator bool() const noexcept
	{
		return entered_;
	}

	/* Waits until @open() is true, as MARK_AWAIT_UNTIL() does. */
	template <class Condition>
	bool await(Condition open, uint64_t deadline_ns = MARK_FOREVER)
	{
		return MARK_AWAIT_UNTIL(action_.object, open(), deadline_ns);
	}

private:
	mark_action action_;
	bool entered_ = true;
};

/* A mark_period. Throws std::system_error unless @length is positive. */
struct period : mark_period {
	explicit period(std::chrono::nanoseconds length)
	{
		if (mark_period_init(this, length.count()))
			throw_last_error();
	}

	/* Returns how many cycles were skipped. */
	uint64_t wait() noexcept
	{
		return mark_period_wait(this);
	}
};

/*
 * A mark_queue of T, on a pool that must outlive it. Throws std::system_error if
 * it cannot be made.
 */
template <class T> class queue
{
	static_assert(std::is_trivially_copyable_v<T>,
		      "a mark::queue copies its items as bytes");

public:
	template <class Pool>
	queue(Pool *pool, std::size_t count)
		: queue_(mark_queue_create(pool, sizeof(T), count),
			 mark_queue_destroy)
	{
		if (!queue_)
			throw_last_error();
	}

	explicit queue(std::size_t count) : queue(mark_default_pool(), count)
	{
	}

	[[nodiscard]] bool try_push(const T &item) noexcept
	{
		return mark_queue_try_push(get(), std::addressof(item));
	}

	[[nodiscard]] bool try_pop(T &item) noexcept
	{
		return mark_queue_try_pop(get(), std::addressof(item));
	}

	bool pop_until(T &item, uint64_t deadline_ns = MARK_FOREVER) noexcept
	{
		return mark_queue_pop_until(get(), std::addressof(item),
					    deadline_ns);
	}

	mark_queue *get() const noexcept
	{
		return queue_.get();
	}

private:
	std::unique_ptr<mark_queue, void (*)(mark_queue *)> queue_;
};

/*
 * A mark_latest of T, which is made as a queue is. It starts as @first, and the
 * first read() says that this is new.
 */
template <class T> class latest
{
	static_assert(std::is_trivially_copyable_v<T>,
		      "a mark::latest copies its value as bytes");

public:
	template <class Pool>
	latest(Pool *pool, const T &first)
		: latest_(mark_latest_create(pool, sizeof(T)),
			  mark_latest_destroy)
	{
		if (!latest_)
			throw_last_error();
		write(first);
	}

	explicit latest(const T &first = T())
		: latest(mark_default_pool(), first)
	{
	}

	void write(const T &value) noexcept
	{
		mark_latest_write(get(), std::addressof(value));
	}

	/* Always sets @value. Returns whether it is new. */
	bool read(T &value) noexcept
	{
		return mark_latest_read(get(), std::addressof(value));
	}

	mark_latest *get() const noexcept
	{
		return latest_.get();
	}

private:
	std::unique_ptr<mark_latest, void (*)(mark_latest *)> latest_;
};

/*
 * A standard allocator on a pool, which must outlive it. Throws std::bad_alloc
 * when the pool refuses. With mark_heap or mark_arena as Pool it is inline. As
 * with std::pmr, a container stays on the pool that it was made with; but
 * swapping two containers swaps their pools.
 */
template <class T, class Pool = mark_pool> class allocator
{
public:
	using value_type = T;
	using propagate_on_container_swap = std::true_type;

	template <class Handle,
		  class = std::enable_if_t<std::is_same_v<Handle, Pool> ||
					   std::is_same_v<Pool, mark_pool>>>
	allocator(Handle *handle) noexcept
		: pool_(reinterpret_cast<Pool *>(mark_as_pool(handle)))
	{
	}

	template <class U>
	allocator(const allocator<U, Pool> &other) noexcept
		: pool_(other.pool())
	{
	}

	Pool *pool() const noexcept
	{
		return pool_;
	}

	T *allocate(std::size_t count)
	{
		if (count > SIZE_MAX / sizeof(T))
			throw std::bad_array_new_length();
		if (void *block = mark_try_alloc_aligned(
			    pool_, count * sizeof(T), alignof(T)))
			return static_cast<T *>(block);
		throw std::bad_alloc();
	}

	void deallocate(T *block, std::size_t count) noexcept
	{
		mark_free_sized(pool_, block, count * sizeof(T));
	}

	template <class U>
	bool operator==(const allocator<U, Pool> &other) const noexcept
	{
		return pool_ == other.pool();
	}

	template <class U>
	bool operator!=(const allocator<U, Pool> &other) const noexcept
	{
		return pool_ != other.pool();
	}

private:
	Pool *pool_;
};
} /* namespace mark */

#endif /* MARK_HPP */
