// SPDX-License-Identifier: MIT
/* Puts this process's requests to markctl. */
#include <stdarg.h>
#include <stdio.h>

#include "run/sensor.h"

/* A request that is never sent may leave a hole in the check. */
static bool may_send(enum run_request_kind kind)
{
	if (sensor.mute && sensor.process)
		sensor.process->unsent |= 1U << kind;
	return sensor.board && !sensor.mute;
}

static void sign(struct run_message *message)
{
	message->image = sensor.image;
	message->process = sensor.index;
}

/* Corrects our clock, unless markctl's time lies between @asked_ns and now. */
static void set_clock(uint64_t asked_ns, uint64_t answered_ns)
{
	uint64_t now = run_now_ns();

	if (answered_ns < asked_ns || answered_ns > now)
		run_clock.offset_ns += (int64_t)(answered_ns - now);
}

bool sensor_ask(struct run_message *message)
{
	BYPASS;
	uint64_t asked_ns = run_now_ns();

	sign(message);
	if (!may_send(message->kind) || !run_ask(sensor.board, message))
		return false;
	set_clock(asked_ns, message->now_ns);
	return true;
}

bool sensor_begin(struct run_ticket *ticket, enum run_request_kind kind)
{
	if (!may_send(kind) || !run_ticket_take(sensor.board, ticket))
		return false;
	ticket->message->kind = kind;
	sign(ticket->message);
	return true;
}

bool sensor_send(const struct run_ticket *ticket)
{
	uint64_t asked_ns = run_now_ns(), answered_ns;

	if (!run_ticket_send(sensor.board, ticket))
		return false;
	answered_ns = ticket->message->now_ns;
	if (run_ticket_return(ticket))
		set_clock(asked_ns, answered_ns);
	return true;
}

bool sensor_request(enum run_request_kind kind, uint32_t node)
{
	struct run_ticket ticket;
	BYPASS;

	while (sensor_begin(&ticket, kind)) {
		ticket.message->node = node;
		if (sensor_send(&ticket))
			return true;
	}
	return false;
}

void sensor_tell(enum run_request_kind kind, const char *format, ...)
{
	struct run_ticket ticket;
	va_list arguments;
	BYPASS;

	while (sensor_begin(&ticket, kind)) {
		va_start(arguments, format);
		vsnprintf(ticket.message->text, sizeof(ticket.message->text),
			  format, arguments);
		va_end(arguments);
		if (sensor_send(&ticket))
			return;
	}
}
