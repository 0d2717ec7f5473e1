// SPDX-License-Identifier: MIT
/* The calls of functions of --within that a thread has begun and not finished. */
#include "run/open_calls.h"

#include "run/scopes.h"

#define MAX_PLACES 32

static MARK_TLS struct {
	uint32_t count;
	/* Calls that found no room in @places, which are taken for recursion. */
	uint32_t unlisted;
	struct scopes_depth outside; /* the blocks around the first */
	uintptr_t places[MAX_PLACES]; /* the oldest first */
} calls;

/* A child of fork() has its parent's calls, but is in no scope. */
bool open_calls_any(void)
{
	return calls.count && sensor_in_scope();
}

static void end_call(uint32_t index, const void *from)
{
	/* Without the module, the call's faults are yet to be recorded. */
	const uint32_t lifted = !sensor.plan.module;
	struct scopes_depth to = calls.outside, now;

	calls.unlisted = 0;
	for (calls.count--; index < calls.count; index++)
		calls.places[index] = calls.places[index + 1];
	if (calls.count)
		return;
	now = scopes_depth();
	self.local.bypass -= lifted;
	/* A jump that we did not see may have passed over the ends of blocks. */
	if (mark_unlikely(now.allowed > to.allowed ||
			  now.checked > to.checked + 1))
		scopes_restore(to, from);
	else if (now.checked > to.checked)
		scopes_leave(from);
	self.local.bypass += lifted;
}

/* Returns the index of the call at @place, or else the count. */
static uint32_t find(uintptr_t place)
{
	for (uint32_t at = calls.count; at--;)
		if (calls.places[at] == place)
			return at;
	return calls.count;
}

void open_calls_enter(uintptr_t place, uintptr_t site)
{
	uint32_t left = find(place);

	/* A jump that we did not see has left that call, and those inside it. */
	for (uint32_t at = calls.count; at-- > left;)
		if (calls.places[at] <= place)
			end_call(at, NULL);
	if (calls.count == MAX_PLACES) {
		calls.unlisted++;
		return;
	}
	calls.places[calls.count] = place;
	if (calls.count++ && sensor_in_scope())
		return;
	calls.outside = scopes_depth();
	/* No scope begins under the bypass. */
	self.local.bypass--;
	scopes_enter(site, NULL);
	self.local.bypass++;
}

bool open_calls_return(uintptr_t place, const void *from)
{
	uint32_t index = find(place);

	if (index < calls.count)
		end_call(index, from);
	else if (calls.unlisted)
		calls.unlisted--;
	else
		return false;
	return true;
}

void open_calls_unwind(void)
{
	const uintptr_t here = (uintptr_t)__builtin_frame_address(0);
	uint32_t nearest = 0;

	if (calls.unlisted) {
		calls.unlisted--;
		return;
	}
	for (uint32_t at = 1; at < calls.count; at++)
		if (calls.places[at] - here < calls.places[nearest] - here)
			nearest = at;
	if (calls.count)
		end_call(nearest, NULL);
}

void open_calls_jump(uintptr_t target)
{
	uintptr_t here = (uintptr_t)__builtin_frame_address(0);

	/* This is another stack, as a signal handler may have. */
	if (here > target)
		here = 0;
	for (uint32_t at = calls.count; at--;)
		if (calls.places[at] > here && calls.places[at] < target)
			end_call(at, NULL);
}
