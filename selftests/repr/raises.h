/* SPDX-License-Identifier: GPL-2.0-only */
/* Expects that an expression raises mark_constraint_error, with a message. */
#ifndef RAISES_H
#define RAISES_H

#include <kselftest_harness.h>
#include <mark/repr.h>

#define EXPECT_RAISES(text, expression)               \
	MARK_TRY {                                    \
		(void)(expression);                   \
		EXPECT_STREQ(text, "nothing raised"); \
	}                                             \
	MARK_CATCH(mark_constraint_error, e) {        \
		EXPECT_STREQ(text, e->message);       \
	}                                             \
	MARK_END

#endif /* RAISES_H */
