// SPDX-License-Identifier: GPL-2.0-only
/* Uses each kind of declaration, in C or C++: stores its argument in a record. */
#include <mark/repr.h>

#define STATES(X) X(IDLE, 1) X(BUSY, 4)
MARK_ENUM(state, STATES);
MARK_RANGE(percent, 0, 100);
MARK_FIXED(volts, 0.01, -10.0, 10.0);
MARK_PACKED_ARRAY(flags, bool, 3, MARK_LOW_ORDER_FIRST);

#define STATUS(X) X(alarms, flags) X(state, state)
MARK_PACKED_RECORD(status, STATUS, MARK_LOW_ORDER_FIRST);

#define READING(X)                 \
	X(status, status, 0, 0, 5) \
	X(level, percent, 0, 6, 12) X(supply, volts, 1, 5, 23)
MARK_RECORD(reading, READING, 32, MARK_LOW_ORDER_FIRST);
MARK_MAPPED(sensor, struct reading, 32);

int main(int argc, char **argv)
{
	struct reading reading = {};
	struct status status = {};
	uint32_t device;

	status_set_state(&status, state_parse("busy"));
	reading_set_status(&reading, status);
	reading_set_supply(&reading, volts_from_double(2.5));
	reading_set_level(&reading, strtol(argv[argc - 1], NULL, 0));
	sensor_write(sensor_at(&device), reading);

	reading = sensor_read(sensor_at(&device));
	status = reading_get_status(&reading);
	printf("%d %s %g\n", reading_get_level(&reading),
	       state_image(status_get_state(&status)),
	       volts_to_double(reading_get_supply(&reading)));
	return 0;
}
