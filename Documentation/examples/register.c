// SPDX-License-Identifier: MIT
/* Drives a motor through a 32-bit register that holds a fixed-point value. */
#include <mark/repr.h>

#define MODES(X) X(COAST, 0) X(DRIVE, 1) X(BRAKE, 3)
MARK_ENUM(mode, MODES);
MARK_FIXED(amps, 0.01, -20.0, 20.0);
MARK_RANGE(speed, 0, 4000);

#define CONTROL(X)       \
	X(enabled, bool) \
	X(mode, mode)    \
	X(limit, amps)   \
	X(rpm, speed)    \
	X(stalled, bool) \
	X(too_hot, bool) \
	X(turning, bool) \
	X(reverse, bool)
MARK_PACKED_RECORD(control, CONTROL, MARK_LOW_ORDER_FIRST);

#define ACCESS(X)                         \
	X(stalled, MARK_WRITE_1_TO_CLEAR) \
	X(too_hot, MARK_WRITE_1_TO_CLEAR) \
	X(turning, MARK_READ_ONLY)
MARK_REGISTER(motor, control, 32, ACCESS);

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
	struct control control = { 0 };

	control_set_enabled(&control, true);
	control_set_mode(&control, mode_parse("drive"));
	control_set_limit(&control, amps_from_double(2.5));
	control_set_rpm(&control, 3000);
	motor_write(motor, control);
	printf("%d bits in steps of %g A\n", amps_size, amps_small());

	device |= 0x30000000; /* The motor raises both flags. */
	halve_limit(motor);
	printf("to halve the limit, wrote %#010x\n", device);
	device |= 0x30000000;
	motor_clear_stalled(motor);
	printf("to clear one flag, wrote  %#010x\n", device);

	MARK_TRY {
		amps_from_double(25);
	}
	MARK_CATCH(mark_constraint_error, e) {
		puts(e->message);
	}
	MARK_END;
	return 0;
}
