// SPDX-License-Identifier: GPL-2.0-only
/* A user's tests, of which one must fail under markctl, and all without it. */
#include <mark/gtest.hpp>
#include <vector>

static void halve(std::vector<float> &samples, size_t count)
{
	for (size_t at = 0; at < count; at++)
		samples[at] /= 2;
}

TEST(Gain, Sound)
{
	std::vector<float> samples(64, 1);

	ASSERT_RT_SAFE(halve(samples, samples.size()));
	EXPECT_EQ(samples[0], 0.5);
}

TEST(Gain, Grows)
{
	std::vector<float> samples;

	EXPECT_RT_SAFE(samples.push_back(1)) << "with no reserve()";
}

TEST(Gain, SoundAfterAFailure)
{
	std::vector<float> samples;

	samples.reserve(2);
	EXPECT_RT_SAFE(samples.push_back(1), samples.push_back(2));
}
