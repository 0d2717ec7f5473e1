/* SPDX-License-Identifier: MIT */
/* Any pool as a std::pmr::memory_resource. */
#ifndef MARK_PMR_HPP
#define MARK_PMR_HPP

#include <memory_resource>
#include <new>

#include <mark.h>

namespace mark
{
/*
 * Serves containers from a pool, which must outlive it, and throws
 * std::bad_alloc when the pool refuses. Pool is deduced from the handle, so an
 * arena or a heap keeps its inline path.
 */
template <class Pool> class resource final : public std::pmr::memory_resource
{
public:
	explicit resource(Pool *pool) noexcept : pool_(pool)
	{
	}

	Pool *pool() const noexcept
	{
		return pool_;
	}

private:
	void *do_allocate(std::size_t bytes, std::size_t align) override
	{
		if (void *block = mark_try_alloc_aligned(pool_, bytes, align))
			return block;
		throw std::bad_alloc();
	}

	void do_deallocate(void *block, std::size_t bytes, std::size_t) override
	{
		mark_free_sized(pool_, block, bytes);
	}

	bool do_is_equal(const memory_resource &other) const noexcept override
	{
		return this == &other;
	}

	Pool *pool_;
};
} /* namespace mark */

#endif /* MARK_PMR_HPP */
