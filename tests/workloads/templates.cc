// templates MODE SECONDS: C++ as optimisers leave it.
#include <algorithm>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "spin.h"

namespace shapes
{
template <typename T, int N> struct Grid {
	WORKER void relax(T)
	{
		SPIN(200000);
	}
};

WORKER void area(int)
{
	SPIN(100000);
}

WORKER void area(double)
{
	SPIN(200000);
}

static inline uint64_t inner(uint64_t value, uint64_t divisor)
{
	return (value | 1ull << 62) / divisor + 7;
}

static inline uint64_t outer(uint64_t value, uint64_t divisor)
{
	return inner(value ^ value << 9, divisor);
}

WORKER uint64_t nested(uint64_t divisor)
{
	uint64_t value = 1;

	for (int i = 0; i < 20000; i++)
		value = outer(value, divisor);
	return value;
}

WORKER size_t containers(int count)
{
	std::map<int, std::string> names;
	std::vector<int> keys;

	keys.reserve(count);
	for (int i = 0; i < count; i++)
		keys.push_back(i * 7919 % 1009);
	std::sort(keys.begin(), keys.end());
	for (int key : keys)
		names[key] += std::to_string(key);
	return names.size();
}
} // namespace shapes

int main(int count, char **arguments)
{
	const std::string mode = count > 2 ? arguments[1] : "";
	volatile uint64_t value = 3;

	FOR_SECONDS(std::strtod(arguments[count - 1], nullptr))
	{
		if (mode == "overloads") {
			shapes::area(1);
			shapes::area(1.0);
		} else if (mode == "nested") {
			value = shapes::nested(value) % 2 + 3;
		} else if (mode == "containers") {
			value = shapes::containers(2000);
		} else {
			shapes::Grid<float, 3>().relax(1);
		}
	}
	return 0;
}
