/* SPDX-License-Identifier: MIT */
/* A raise as a C++ exception. Include <mark/exception.h>, which includes this. */
#ifndef MARK_THROW_HPP
#define MARK_THROW_HPP

#include <mark/cxx_runtime.h>

extern "C++" {
#include <exception>
#include <new>
#include <string.h>

namespace mark
{
/* What C++ catches when anything raises. */
class __attribute__((visibility("default"))) error : public std::exception
{
public:
	explicit error(const mark_occurrence &raised) noexcept : flight_()
	{
		flight_.occurrence = raised;
	}

	const char *what() const noexcept override
	{
		return flight_.occurrence.message;
	}

	const mark_occurrence &occurrence() const noexcept
	{
		return flight_.occurrence;
	}

	bool is(const mark_exception &kind) const noexcept
	{
		return flight_.occurrence.exception == &kind;
	}

private:
	friend struct runtime;
	mark_flight flight_;
};

/* libc++abi's <cxxabi.h> and libstdc++'s declare these differently. */
#pragma GCC visibility push(default)
void *begin_catch(void *) noexcept __asm__("__cxa_begin_catch");
void end_catch() __asm__("__cxa_end_catch");
#pragma GCC visibility pop

/* These references are weak, because <mark/repr.h> must link without libmark. */
static void attach_runtime(mark_cxx_runtime *)
	__attribute__((weakref("mark_cxx_attach")));
static void detach_runtime(mark_cxx_runtime *)
	__attribute__((weakref("mark_cxx_detach")));

/* The members of struct mark_cxx_runtime, once for each program or library. */
struct __attribute__((visibility("hidden"))) runtime {
	static void throw_error(const mark_occurrence *occurrence)
	{
		throw error(*occurrence);
	}

	static mark_flight *flight_of(void *thrown)
	{
		return &static_cast<error *>(thrown)->flight_;
	}

	static void discard(_Unwind_Exception *exception)
	{
		begin_catch(exception);
		end_catch();
	}

	static void describe(mark_occurrence *occurrence, const char *what)
	{
		strncpy(occurrence->message, what, MARK_MESSAGE_MAX - 1);
	}

	static bool capture(void (*fn)(void *), void *arg, void **kept,
			    mark_occurrence *occurrence)
	{
		static_assert(sizeof(std::exception_ptr) == sizeof(*kept),
			      "a task keeps an exception in one word");
		try {
			fn(arg);
			return false;
		} catch (const error &e) {
			*occurrence = e.occurrence();
		} catch (const std::exception &e) {
			describe(occurrence, e.what());
			new (kept) std::exception_ptr(std::current_exception());
		} catch (...) {
			/* pthread_exit() and cancellation must go on. */
			if (!std::current_exception())
				throw;
			describe(occurrence, "not a std::exception");
			new (kept) std::exception_ptr(std::current_exception());
		}
		return true;
	}

	static void release(void **kept, bool rethrow)
	{
		auto *held = reinterpret_cast<std::exception_ptr *>(kept);
		const std::exception_ptr exception = *held;

		held->~exception_ptr();
		if (rethrow)
			std::rethrow_exception(exception);
	}

	static mark_cxx_runtime *table()
	{
		static mark_cxx_runtime functions = {
			nullptr,
			0,
			throw_error,
			flight_of,
			discard,
			capture,
			release,
			_Unwind_RaiseException,
			_Unwind_ForcedUnwind,
			_Unwind_Backtrace,
			_Unwind_GetCFA,
			_Unwind_GetIPInfo,
			_Unwind_GetLanguageSpecificData,
		};

		return &functions;
	}
};

/* These run before and after those of the program's static objects. */
static __attribute__((constructor(101))) void runtime_loaded()
{
	if (attach_runtime)
		attach_runtime(runtime::table());
}

static __attribute__((destructor(101))) void runtime_unloaded()
{
	if (detach_runtime)
		detach_runtime(runtime::table());
}

/* Also catches a mark::error that the program itself has copied and thrown. */
inline bool call_guarded(void (*fn)(void *), void *arg,
			 mark_occurrence *occurrence)
{
	try {
		return mark_call_guarded(fn, arg, occurrence);
	} catch (const error &e) {
		if (occurrence)
			*occurrence = e.occurrence();
		return true;
	}
}
} /* namespace mark */
}

#define mark_call_guarded(...) ::mark::call_guarded(__VA_ARGS__)

#endif /* MARK_THROW_HPP */
