// SPDX-License-Identifier: MIT
/* Drives a motor through a 32-bit register that holds a fixed-point value. */
#include <mark/repr.h>

#define MODES(X) X(COAST, 0) X(DRIVE, 1) X(BRAKE, 3)
MARK_ENUM(mode, MODES);
MARK_FIXED(amps, 0.01, -20.0, 20.0);

#define CONTROL(X) \
	X(enabled, bool) X(mode, mode) X(limit, amps) X(rpm, uint16_t)
MARK_PACKED_RECORD(control, CONTROL, MARK_LOW_ORDER_FIRST);
MARK_MAPPED(motor, struct control, 32);

static void halve_limit(volatile struct motor *motor)
{
	struct control control = motor_read(motor);

	control_set_limit(&control,
			  amps_scale(control_get_limit(&control), 1, 2));
	motor_write(motor, control);
}

int main(void)
{
	static uint32_t device; /* A real one would come from mmap(). */
	volatile struct motor *motor = motor_at(&device);
	struct control control = {};

	control_set_enabled(&control, true);
	control_set_mode(&control, mode_parse("drive"));
	control_set_limit(&control, amps_from_double(2.5));
	control_set_rpm(&control, 3000);
	motor_write(motor, control);
	halve_limit(motor);
	printf("%d bits in steps of %g A; the register is %#010x\n", amps_size,
	       amps_small(), device);

	MARK_TRY {
		amps_from_double(25);
	}
	MARK_CATCH(mark_constraint_error, e) {
		puts(e->message);
	}
	MARK_END;
	return 0;
}
